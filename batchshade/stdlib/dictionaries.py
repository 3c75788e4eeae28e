"""`dict_find`, `dict_next` and `dict_value`."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from batchshade.errors import ShadeError
from batchshade.lanes import Int, select
from batchshade.stdlib.call import Call
from batchshade.stdlib.numerals import leading_float, leading_int
from batchshade.stdlib.rowwise import in_python
from batchshade.stdlib.table import call_op, op
from batchshade.stdlib.xml_documents import Node, document, read_document
from batchshade.support.threads import Task
from batchshade.types import INT, STRING, Type

_NOT_FOUND, _BAD_DICTIONARY = 0, -1
_COMMA = re.compile(r"\s*,?")

Outcome = TypeVar("Outcome")


def _interruptibly(work: Callable[[Callable[[], None]], Outcome], check_deadline: Callable[[], None]) -> Outcome:
    """Runs native code on a thread that need not be waited for. The check that it is given fails once nobody waits."""
    is_abandoned = False

    def check() -> None:
        if is_abandoned:
            raise ShadeError("the query was abandoned")

    try:
        return Task(work, check).start().result(check_deadline)
    finally:
        is_abandoned = True


def _matches(
    origin: Node | str, query: str, read: Callable[[str], bytes], check: Callable[[], None]
) -> tuple[list[Node] | None, str]:
    """None where there is no document, and any problem."""
    try:
        origin = document(origin, read) if isinstance(origin, str) else origin
        return origin.select(query, check), ""
    except ValueError as problem:
        return None if isinstance(origin, str) else [], str(problem)


class _Nodes:
    """The nodes that one call to `shade` has found, by number, each with the number of its query's next match."""

    def __init__(self, read: Callable[[str], bytes]) -> None:
        self._read = read
        self.found: dict[int, tuple[Node, int]] = {}
        self._answers: dict[tuple[int | str, str], tuple[int, str]] = {}
        self._lock = threading.Lock()

    def find(self, start: int | str, query: str, check_deadline: Callable[[], None]) -> tuple[int, str]:
        """The first match, and any problem."""
        with self._lock:
            if (start, query) not in self._answers:
                self._answers[start, query] = self._search(start, query, check_deadline)
            return self._answers[start, query]

    def _search(self, start: int | str, query: str, check_deadline: Callable[[], None]) -> tuple[int, str]:
        if isinstance(start, int) and start not in self.found:
            return _NOT_FOUND, ""
        origin = start if isinstance(start, str) else self.found[start][0]
        matches, problem = _interruptibly(lambda check: _matches(origin, query, self._read, check), check_deadline)
        if not matches:
            return _BAD_DICTIONARY if matches is None else _NOT_FOUND, problem
        first, last = len(self.found) + 1, len(self.found) + len(matches)
        for number, match in enumerate(matches, first):
            self.found[number] = match, number + 1 if number < last else _NOT_FOUND
        return first, ""


def _nodes(host: Any) -> _Nodes:
    # A job in tiles has its own way to read files, which notes them or fetches them from the client.
    nodes: _Nodes = host.keep(_Nodes, lambda: _Nodes(getattr(host.renderer.textures, "read_document", read_document)))
    return nodes


def _dict_find(host: Any, start: int | str, query: str) -> tuple[int, str]:
    return _nodes(host).find(start, query, host.check_deadline)


@call_op("int dict_find(string, string)", "int dict_find(int, string)")
def dict_find(call: Call) -> None:
    number, problem = in_python(_dict_find, [INT, STRING], *call.values(), takes_host=True)
    call.fault(problem != "", "dict_find: %s", problem)
    call.args[0].set(number)


def _dict_next(host: Any, number: int) -> int:
    return _nodes(host).found.get(number, (None, _NOT_FOUND))[1]


@op("int dict_next(int)")
def dict_next(number: Int) -> Any:
    return in_python(_dict_next, [INT], number, takes_host=True)[0]


def _dict_value(host: Any, type_: Type, number: int, attribute: str) -> tuple[bool, list[Any]]:
    node, _ = _nodes(host).found.get(number, (None, _NOT_FOUND))
    text, nothing = node.value(attribute) if node else None, (False, [0] * type_.size)
    if text is None or type_.base == "closure" or (type_.base == "string" and type_.size > 1):
        return nothing
    if type_.base == "string":
        return True, [text]
    numbers, position = [], 0
    for _ in range(type_.size):
        value, end = (leading_float if type_.is_float_based else leading_int)(text, position)
        if end == position:
            return nothing
        position = next(_COMMA.finditer(text, end)).end()
        numbers.append(value)
    return True, numbers


@call_op("int dict_value(int, string, output any)")
def dict_value(call: Call) -> None:
    destination = call.args[3]
    types = [INT, destination.type]
    found, value = in_python(_dict_value, types, *call.values(1, 3), static=(destination.type,), takes_host=True)
    destination.set(select(found != 0, value, destination.get()))
    call.args[0].set(found)
