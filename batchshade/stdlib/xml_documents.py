"""XML documents and XPath 1.0 queries, as OSL's dictionaries see them. A problem is a ValueError."""

from __future__ import annotations

import functools
import re
from pathlib import Path
from typing import Any, NamedTuple

from batchshade.stdlib.formatting import to_bytes

MOST_FILE_BYTES = 1 << 26

_QUERY_TOKEN = re.compile(r"""\s+|"[^"]*"|'[^']*'|.""")


class Node(NamedTuple):
    """`item` is lxml's tree, one of its elements, or the text of a text or attribute node."""

    item: Any
    prefixes: dict[str, str]

    def select(self, query: str) -> list[Node]:
        from lxml import etree

        is_document = hasattr(self.item, "getroot")
        if is_document and query.strip() in ("/", "."):
            return [self]
        if isinstance(self.item, str):
            return []
        try:
            found = self.item.xpath(_from_the_top(query) if is_document else query, namespaces=self.prefixes)
        except etree.XPathError as error:
            raise ValueError(f'bad query "{query}": {error}') from None
        if not isinstance(found, list):
            raise ValueError(f'the query "{query}" gives a value rather than nodes')
        return [Node(item if hasattr(item, "attrib") else str(item), self.prefixes) for item in found]

    def value(self, attribute: str) -> str | None:
        """With no attribute's name, the node's own text. An element has none: its text is a node inside it."""
        if not attribute:
            return self.item if isinstance(self.item, str) else ""
        prefix, _, name = attribute.rpartition(":")
        qualified = f"{{{self.prefixes.get(prefix)}}}{name}" if prefix else name
        return dict(getattr(self.item, "attrib", {})).get(qualified)


def document(name: str) -> Node:
    """From the file, if the name ends in `.xml`; otherwise the name is the XML."""
    if not name.endswith(".xml"):
        return _parsed(to_bytes(name))
    path = Path(name)
    try:
        if not path.is_file():
            raise ValueError(f"there is no file '{name}'")
        if path.stat().st_size > MOST_FILE_BYTES:
            raise ValueError(f"'{name}' is larger than the limit of {MOST_FILE_BYTES >> 20} MB")
        return _parsed(path.read_bytes())
    except OSError as error:
        raise ValueError(f"cannot read '{name}': {error.strerror}") from None


@functools.lru_cache(maxsize=16)
def _parsed(data: bytes) -> Node:
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, remove_blank_text=True, remove_comments=True, remove_pis=True)
    try:
        root: Any = etree.fromstring(data.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise ValueError(f"bad XML: {error.msg}") from None
    declarations = root.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise ValueError("the XML declares entities, which are not expanded")
    prefixes = {"xml": "http://www.w3.org/XML/1998/namespace"}
    for element in root.iter(etree.Element):
        prefixes |= {prefix: uri for prefix, uri in element.nsmap.items() if prefix}
        if not element.prefix:
            element.tag = etree.QName(element).localname  # OSL's queries know nothing of a default namespace
    return Node(root.getroottree(), prefixes)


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
