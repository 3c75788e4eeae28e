"""A warning for generated shaders, whose cause is usually the same at every point."""

from __future__ import annotations

from batchshade.lanes import Bool
from batchshade.stdlib.call import Call
from batchshade.stdlib.table import call_op


@call_op("void warn_once(string, ...)", formats=True)
def warn_once(call: Call) -> None:
    """Like `warning`, but it is listed once for its line, as the library's own faults are."""
    text, *args = call.args
    call.log("warning", text.get(), [(arg.type, arg.get()) for arg in args], Bool.of(True), is_fault=True)
