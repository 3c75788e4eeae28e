"""The text that the library parses while shading, damaged at random."""

import contextlib
import ctypes
import time

import fuzzing
import mutation
import numpy as np
import pytest
from lxml import etree

from batchshade.errors import InputError, Location, ShadeError
from batchshade.stdlib import numerals, regular_expressions, xml_documents
from batchshade.stdlib.formatting import format_values, from_bytes, to_bytes
from batchshade.stdlib.texture import names
from batchshade.types import CLOSURE, COLOR, FLOAT, INT, STRING


def with_characters(alphabet):
    """In these languages single characters are the tokens."""

    def mutate(random, samples):
        text = mutation.mutate(random, samples) if random.random() < 0.7 else random.choice(samples)
        for _ in range(random.choice([0, 1, 1, 2, 4])):
            at = random.randint(0, len(text))
            text = text[:at] + random.choice([*alphabet, "\udcc3"]) + text[at + random.randrange(2) :]
        return text

    return mutate


def format_each_type(text):
    arguments = {
        INT: [-(2**31)],
        FLOAT: [float("nan")],
        COLOR: [3e38, -0.0, 1e-45],
        STRING.array(2): ["%s", "\udcc3"],
        CLOSURE: [""],
    }
    types = (list(arguments) * 2)[len(text) % len(arguments) :]
    to_bytes(format_values(text, types, [value for type_ in types for value in arguments[type_]]))
    assert format_values(text.replace("%", "%%"), [], []) == text


FORMATS = fuzzing.Target(
    ["%d%% of %s\n", "%5.2f|%-6g|%e", "%04d %+i %x %#X %#o", "[% .10f] %ld %c", "%-8.3s {} 100%", "%*d %.f %0#12.4x"],
    format_each_type,
    with_characters("%%%.-+ #0123456789dfgeisxXoclu*$("),
)


def search(pattern):
    for whole, subject in ((False, "xaab-12 é\nfile_07.tx"), (True, "aab")):
        problem, found, positions = regular_expressions.search(Location(""), whole, 2, subject, pattern)
        if problem:
            raise InputError(problem)
        assert not found or 0 <= positions[0] <= positions[1] <= len(to_bytes(subject))


PATTERNS = fuzzing.Target(
    [
        r"^(a+)(b|c)?-(\d{1,3})$",
        r"[[:alpha:]_][^\s.-]*\.(?:tx|exr)\b",
        r"(a)\1(?=b)(?!c).*?",
        r"(a|aa){2,}b|[]|[^]",
        r"\x61\u0061\cJ?[a-f\]\\]{0}",
        r"((\w+?)_(0[0-9]))+",
    ],
    search,
    with_characters([*"()[]{}\\\\|*+?^$.,-:=!<>019abpLPKRNguxi&#", "(?", "{2}", "{999}"]),
)

_C = ctypes.CDLL(None)
_C.strtod.restype, _C.strtoll.restype = ctypes.c_double, ctypes.c_longlong


def read_as_c_does(text):
    data = to_bytes(text)
    with np.errstate(over="ignore"):
        real = np.float32(_C.strtod(data, None))
    assert repr(numerals.leading_float(text)[0]) == repr(float(real))
    assert numerals.leading_int(text)[0] == max(-(2**31), min(_C.strtoll(data, None, 10), 2**31 - 1))


NUMERALS = fuzzing.Target(
    [" 12x", "-010", "+1.5e-3", ".5E+38", "0x1.8p1", "-0X.fP-130", "Infinity", "-nan", "2147483647", "\t1,5 2"],
    read_as_c_does,
    with_characters("0123456789+-.eEpPxXfinI \v"),
)

SCENE = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE scene [ <!ELEMENT light ANY> <!ATTLIST light name ID #IMPLIED kind CDATA "spot"> ]>
<scene xmlns:x="urn:extra" xml:lang="en"><!-- lights -->
  <light name="key" tint="1, 0.5 0" x:samples="4">warm &amp; &#233;<![CDATA[<soft>]]></light>
  <rig><light name="fill" n="2"/><x:light name="rim"/><?later?></rig>
  <camera name="main" n="35"/>
</scene>"""


def deadline():
    end = time.process_time() + 0.2

    def check():
        if time.process_time() > end:
            raise ShadeError("out of time")

    return check


def select(origin, query):
    try:
        found = origin.select(query, deadline())
    except ValueError as problem:
        raise InputError(problem) from None
    for node in found[:3]:
        assert all(isinstance(node.value(name), str | None) for name in ("", "name", "x:samples", query))
    return found


def query_from_both_ends(query):
    """The checks that make a query interruptible must not change what it finds."""
    top = xml_documents.document(SCENE)
    (rig,) = select(top, "//rig")
    with contextlib.suppress(InputError):
        select(top, query)
    try:
        found = [node.item for node in select(rig, query)]
    except InputError:
        found = None
    try:
        plain = rig.item.xpath(query, namespaces=rig.prefixes)
    except (etree.XPathError, ValueError):
        plain = None
    # The checks use up some of libxml2's depth, and it lets "///" pass, which is not XPath.
    if found is not None or (isinstance(plain, list) and len(query) < 500 and "///" not in query):
        assert found == [item[1] if isinstance(item, tuple) else item for item in plain]
    return "refused" if found is None else "accepted"


_GRAMMAR = {
    "P": ["S", "S", "/S", "//S", "S/S", "P//S", "(P)[E]", "P | P", "id('key')/S"],
    "S": ["T", "T", "..", ".", "@*", "@n", "A::T", "A :: T[E]", "T[E]", "T[E][E]"],
    "A": ["self", "child", "parent", "attribute", "ancestor", "descendant", "following", "preceding-sibling"],
    "T": ["*", "*", "light", "x:light", "x:*", "node()", "text( )"],
    "E": ["1", "2", "last()", "P", "P", "count(P)", "-E", "E*E", "E or E", "P=P", "P!='/['", "(/)"],
}


def derived(random, form, depth=0):
    """Each capital is replaced by one of its forms; the first forms end the recursion."""
    return "".join(
        derived(random, random.choice(_GRAMMAR[each][: 2 if depth > 5 else None]), depth + 1)
        if each.isupper()
        else each
        for each in form
    )


def damage_query(random, samples):
    damage, query = with_characters([*"[]()/@*|.:'\"$-, ", "//", "::", "[//*]", "/following::*"]), derived(random, "P")
    return query if random.random() < 0.3 else damage(random, [query, *samples])


QUERIES = fuzzing.Target(
    [
        "//light[@name = 'key' or @x:samples > 3]/text()",
        "(/scene/light | light)[last()]/@*",
        "light[1]/following-sibling::*[1] | ancestor-or-self::node()[2]",
        '../*[count(preceding::light) * 2 = 4][not(starts-with(name(), "x:["))]',
        "//*[@n = //camera/@n div 17.5]/namespace::*",
        "id('key')/../child::x:*[contains(translate(., 'ab', 'c'), substring(concat(/, ..), 2))]",
    ],
    query_from_both_ends,
    damage_query,
)


def read_document(data):
    try:
        top = xml_documents.document(from_bytes(data))
    except ValueError as problem:
        raise InputError(problem) from None
    assert select(top, "//* | //@* | //text()")


DOCUMENTS = fuzzing.Target(
    [
        SCENE.encode(),
        b'<a xmlns="urn:a" xmlns:b="urn:b"><b:c b:d="1" d="2"/><e xmlns="">text</e></a>',
        b'<a><b n="1"/><b n="2.5">x</b><c n="7 8 9"/></a>',
        b'<!DOCTYPE a [<!ENTITY e "text">]><a name="&e;"/>',
        '<?xml version="1.0" encoding="ISO-8859-1"?><a name="é"/>'.encode("latin-1"),
        "<a name='é'><b/></a>".encode("utf-16"),
    ],
    read_document,
)


def match_a_name(text):
    pattern, _, name = text.partition("\n")
    square = names.square_named(pattern, name)
    if square is None:
        return "no match"
    assert names.is_set(pattern) and all(0 <= each < 1000 for each in square)
    return "matched"


TEXTURE_NAMES = fuzzing.Target(
    [
        "maps/a.<UDIM>.tx\nmaps/a.1013.tx",
        "b_%(UDIM)d_1.exr\nb_1001_1.exr",
        "c(<V>,<U>)\nc(v2,u3)",
        "<u>-<v>\nu0-v12",
        "d+<uvtile>.<UVTILE>\nd+u2_v1.u3_v2",
        "e_u##v##[.png\ne_u2v1[.png",
    ],
    match_a_name,
    with_characters([*"0123456789<>uvUV", *names.MARKERS, "9" * 5000]),
)


@pytest.mark.parametrize("name", ["FORMATS", "PATTERNS", "NUMERALS", "QUERIES", "DOCUMENTS", "TEXTURE_NAMES"])
def test_damaged_text_is_read_or_refused(name):
    fuzzing.check(globals()[name], 500)
