"""What shaders say. Each line is a record in the point's journal, formatted after the launch."""

from __future__ import annotations

from batchshade.lanes import Bool
from batchshade.stdlib.call import Call
from batchshade.stdlib.table import call_op

_KINDS = {"printf": "print", "fprintf": "file", "warning": "warning", "error": "error"}


@call_op(
    "void printf(string, ...)",
    "void fprintf(string, string, ...)",
    "void warning(string, ...)",
    "void error(string, ...)",
    formats=True,
)
def say(call: Call) -> None:
    args = list(call.args)
    text = args.pop(1 if call.name == "fprintf" else 0)
    call.log(_KINDS[call.name], text.get(), [(arg.type, arg.get()) for arg in args], Bool.of(True))


@call_op("void exit()")
def exit_shader(call: Call) -> None:
    raise AssertionError("lowering turns it into a jump")
