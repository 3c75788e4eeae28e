"""XML documents and XPath 1.0 queries, as OSL's dictionaries see them. A problem is a ValueError."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from batchshade.stdlib.formatting import to_bytes
from batchshade.support.files import opened
from batchshade.support.forks import lock_that_forks_wait_for

MAX_FILE_BYTES = 1 << 26

_LITERAL = r"""(?:"[^"]*+"?|'[^']*+'?)"""
_QUERY_TOKEN = re.compile(rf"\s+|{_LITERAL}|.")
_NAME = r"(?:\*|[-.\w\x80-\U0010ffff]++)"
# A step with a named axis, the slashes before a step, or a bracket. Literals and words are matched to be passed over.
_QUERY_PART = re.compile(
    rf"{_LITERAL}|(?P<step>[a-z][a-z-]*+\s*+::\s*+{_NAME}(?::{_NAME}|\s*+\((?:{_LITERAL}|\s)*+\))?)|[a-z][a-z-]*+"
    rf"|(?P<slashes>/++)(?=\s*+[@.*\w\x80-\U0010ffff])|/++|[\[\]]"
)
_GO_ON = "batchshade-go-on"
# Under these lxml adds functions, such as a padding of any length, that XPath 1.0 does not have.
_EXTENSIONS = "http://exslt.org/"


class Node(NamedTuple):
    """`item` is lxml's tree, one of its elements, or the text of a text or attribute node."""

    item: Any
    prefixes: dict[str, str]

    def select(self, query: str, check_deadline: Callable[[], None]) -> list[Node]:
        from lxml import etree

        def go_on(context: object) -> bool:
            check_deadline()
            return True

        is_document = hasattr(self.item, "getroot")
        if is_document and query.strip() in ("/", "."):
            return [self]
        if isinstance(self.item, str):
            return []
        path = _with_checks(_from_the_top(query) if is_document else query)
        prefixes = {prefix: uri for prefix, uri in self.prefixes.items() if not uri.startswith(_EXTENSIONS)}
        try:
            found = self.item.xpath(path, namespaces=prefixes, extensions={(None, _GO_ON): go_on}, smart_strings=False)
        except (etree.XPathError, ValueError) as error:
            raise ValueError(f'bad query "{query}": {error}') from None
        if not isinstance(found, list):
            raise ValueError(f'the query "{query}" gives a value rather than nodes')
        # A namespace node comes as a prefix and a URI.
        return [Node(item[1] if isinstance(item, tuple) else item, self.prefixes) for item in found]

    def value(self, attribute: str) -> str | None:
        """With no attribute's name, the node's own text. An element has none: its text is a node inside it."""
        if not attribute:
            return self.item if isinstance(self.item, str) else ""
        prefix, _, name = attribute.rpartition(":")
        qualified = f"{{{self.prefixes.get(prefix)}}}{name}" if prefix else name
        try:
            text: str | None = getattr(self.item, "attrib", {}).get(qualified)
        except ValueError:  # no attribute could have that name
            return None
        return text


def read_document(name: str) -> bytes:
    if not os.path.isfile(name):
        raise ValueError(f"there is no file '{name}'")
    with opened(name, MAX_FILE_BYTES) as file:
        return file.read()


def document(name: str, read: Callable[[str], bytes] = read_document) -> Node:
    """From the file, if the name ends in `.xml`; otherwise the name is the XML."""
    return _parsed(read(name), f" in '{name}'") if name[-4:].lower() == ".xml" else _parsed(to_bytes(name))


@functools.lru_cache(maxsize=16)
def _parsed(data: bytes, where: str = "") -> Node:
    with lock_that_forks_wait_for():
        from lxml import etree

        parser = etree.XMLParser(resolve_entities=False, remove_blank_text=True, remove_comments=True, remove_pis=True)
        try:
            root: Any = etree.fromstring(data.lstrip(), parser)
        except etree.XMLSyntaxError as error:
            raise ValueError(f"bad XML{where}: {error.msg}") from None
    declarations = root.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise ValueError(f"the XML{where} declares entities, which are not expanded")
    prefixes = dict(declared for _, declared in etree.iterwalk(root, ("start-ns",)))
    if prefixes.pop("", None) is not None:
        for element in root.iter(etree.Element):
            if not element.prefix:
                element.tag = etree.QName(element).localname  # OSL's queries know nothing of a default namespace
    return Node(root.getroottree(), prefixes | {"xml": "http://www.w3.org/XML/1998/namespace"})


def _from_the_top(query: str) -> str:
    """OSL starts a relative path at the document, where lxml would start it at the root element."""
    pieces, depth, at_start = [], 0, True
    for token in _QUERY_TOKEN.findall(query):
        if at_start and token != "(" and not token.isspace():
            pieces.append("" if token == "/" else "/")
            at_start = False
        depth += (token == "[") - (token == "]")
        at_start |= token == "|" and not depth
        pieces.append(token)
    return "".join(pieces)


def _with_checks(query: str) -> str:
    """libxml2 can be stopped only by a function that it calls, in a predicate that is always true.

    Those go where costs multiply: on a step with a named axis, and on the paths and predicates inside a predicate.
    """
    check, depth = f"[{_GO_ON}()]", 0

    def checked(part: re.Match[str]) -> str:
        nonlocal depth
        is_inside = depth > 0
        depth += (part[0] == "[") - (part[0] == "]")
        if part["step"]:
            return f"self::node(){check}/" * is_inside + part[0] + check
        if part["slashes"]:
            return f"/self::node(){check}" * is_inside + part[0]
        return check * (is_inside and part[0] == "[") + part[0]

    return _QUERY_PART.sub(checked, query)
