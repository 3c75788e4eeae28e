"""Random damage to text and to bytes. Most of it is mild, so that it gets past a parser's first stage."""

import functools
import itertools
import re

_TOKEN = re.compile(
    r"\"[^\"\n<>]*\"|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?!\w)|\w+|\s+|[-+*/<>=!&|#]{1,2}|.", re.DOTALL
)
_NUMBER = re.compile(r"(?<![\w.])-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
EDGE_NUMBERS = [
    *map(str, [0, 1, -1, 2, 3, 4, 16, 255, 256, 1000, 65536, 10**6, 2**31 - 1, 2**31, -(2**31), 2**32, 2**63, 10**30]),
    *[
        "-0.0",
        "0.5",
        "1e-45",
        "1e-400",
        "1e38",
        "1e39",
        "1e999",
        "-1e999",
        "nan",
        "inf",
        "0x7f",
        "1.",
        "1e",
        "9" * 5000,
    ],
]
ODD_CHARACTERS = "\0\1\t\r\n\f\x1b\x7f\x85\xa0\xb2\xe9\u0663\u2028\ufeff\U0001f600\\\"'`#$%&@?;:,.<>()[]{}"
_EDGE_WORDS = [
    bytes.fromhex(word)
    for word in ["00", "ff", "7f", "80", "0000", "ffff", "ff7f", "00000000", "ffffffff", "ffffff7f", "0000c07f"]
]
_NESTS = [("(", ")"), ("[", "]"), ("{", "}"), ("-", ""), ("<a>", "</a>")]


def mutate(random, seeds):
    """One of `seeds`, all text or all bytes, with a few changes."""
    data = random.choice(seeds)
    change = _change_bytes if isinstance(data, bytes) else _change_text
    for _ in range(random.choice([1, 1, 1, 1, 1, 2, 2, 2, 3, 6])):
        data = change(random, data, random.choice(seeds)) if data else data
    return data


def _change_text(random, text, other):
    way = random.choices(
        [_like_token, _edge_number, _in_string, _tokens, _lines, _odd_character, _truncate, _nest],
        [32, 14, 6, 20, 20, 5, 2, 1],
    )[0]
    return way(random, text, other)


def _change_bytes(random, data, other):
    # Headers come first, and are where a change matters most.
    at = int(len(data) * random.random() ** 2)
    way = random.random()
    if way < 0.4:
        word = random.choice([*_EDGE_WORDS, *[bytes([data[at] ^ 1 << bit]) for bit in range(8)]])
        return data[:at] + word[:: random.choice([1, -1])] + data[at + len(word) :]
    if way < 0.55:
        return bytes(_rearrange(random, list(data), list(other)))
    return _change_text(random, data.decode("latin-1"), other.decode("latin-1")).encode("latin-1", "replace")


@functools.lru_cache(maxsize=1024)
def _split(text):
    return _TOKEN.findall(text)


def _kind(token):
    first = token[0]
    return "0" if first.isdigit() else "a" if first.isidentifier() else first if first in '"()[]{};,' else "+"


@functools.lru_cache(maxsize=1024)
def _words(text):
    """The places of the names, numbers, strings and operators, and each of those kinds' distinct tokens."""
    tokens, by_kind = _split(text), {}
    for token in sorted(set(tokens)):
        if not token.isspace() and _kind(token) in 'a0+"':
            by_kind.setdefault(_kind(token), []).append(token)
    words = {token for alike in by_kind.values() for token in alike}
    return [at for at, token in enumerate(tokens) if token in words], by_kind


def _like_token(random, text, other):
    """A name for a name, a number for a number, an operator for an operator."""
    tokens, (places, _) = list(_split(text)), _words(text)
    if places:
        at = random.choice(places)
        tokens[at] = random.choice(_words(random.choice([text, other]))[1].get(_kind(tokens[at]), [""]))
    return "".join(tokens)


def replace_match(random, pattern, text, replacement):
    if not (matches := list(re.finditer(pattern, text))):
        return text
    match = random.choice(matches)
    return text[: match.start()] + replacement(match[0]) + text[match.end() :]


def _edge_number(random, text, other):
    return replace_match(random, _NUMBER, text, lambda _: random.choice(EDGE_NUMBERS))


def _in_string(random, text, other):
    donor = random.choice(re.findall(r'"([^"\n]*)"', other) or [""])
    return replace_match(
        random, r'"[^"\n]*"', text, lambda old: f'"{old[1:-1] and _change_text(random, old[1:-1], donor)}"'
    )


def _tokens(random, text, other):
    return "".join(_rearrange(random, list(_split(text)), _split(other)))


def _lines(random, text, other):
    return "".join(_rearrange(random, text.splitlines(keepends=True), other.splitlines(keepends=True)))


def _rearrange(random, items, others):
    """Delete, double, move, swap, splice or, seldom, repeat a short run of items."""

    def run(among):
        start = random.randrange(len(among) or 1)
        return slice(start, start + random.choice([1, 1, 1, 2, 2, 3, 4, 8]))

    here, there = run(items), run(items)
    ways = ["delete", "double", "copy", "swap", "insert", "replace", "repeat"]
    match random.choices(ways, [25, 15, 15, 15, 15, 14, 1])[0]:
        case "delete":
            del items[here]
        case "double":
            items[here] *= 2
        case "copy":
            items[here.start : here.start] = items[there]
        case "swap":
            items[here.start], items[there.start] = items[there.start], items[here.start]
        case "insert":
            items[here.start : here.start] = others[run(others)]
        case "replace":
            items[here] = others[run(others)]
        case "repeat":
            items[here] *= _many(random, sum(len(str(item)) for item in items[here]))
    return items


def _many(random, size):
    """A count of repeats that adds at most 20 KB."""
    return min(random.choice([10, 100, 1100, 5000]), 20_000 // size + 1)


def _odd_character(random, text, other):
    at = random.randrange(len(text))
    return text[:at] + random.choice(ODD_CHARACTERS) + text[at + random.randrange(2) :]


def _truncate(random, text, other):
    return text[: random.randrange(len(text))]


def _nest(random, text, other):
    """Repeat what comes before and after a run of tokens, or put it in many brackets."""
    tokens = _split(text)
    start = random.randrange(len(tokens))
    cuts = itertools.accumulate([start, random.randint(1, 8), random.choice([1, 1, 3, 9]), random.randint(0, 4)])
    head, before, inner, after, tail = ("".join(tokens[a:b]) for a, b in itertools.pairwise([0, *cuts, None]))
    opening, closing = random.choice([(before, after), random.choice(_NESTS)])
    count = _many(random, len(opening + closing))
    return head + before + opening * count + inner + closing * count + after + tail
