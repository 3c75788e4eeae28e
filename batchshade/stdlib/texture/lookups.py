"""The signatures of the lookups."""

from __future__ import annotations

from batchshade.stdlib.call import Call
from batchshade.stdlib.table import call_op


def _forms(name: str, *coordinates: str) -> list[str]:
    return [
        f"{result} {name}(string, {each}, options)" for result in ("float", "color", "vector") for each in coordinates
    ]


@call_op(
    *_forms("texture", "float, float", "float, float, float, float, float, float"),
    *_forms("texture3d", "point", "point, vector, vector, vector"),
    *_forms("environment", "vector", "vector, vector, vector"),
    output_options=("alpha", "errormessage"),
)
@call_op(
    "int pointcloud_search(string, point, float, int, options)",
    "int pointcloud_search(string, point, float, int, int, options)",
    output_options=("*",),
)
@call_op(
    "int gettextureinfo(string, string, output any)",
    "int gettextureinfo(string, string, output any[])",
    "int gettextureinfo(string, float, float, string, output any)",
    "int gettextureinfo(string, float, float, string, output any[])",
    "int pointcloud_get(string, int[], int, string, output any[])",
    "int pointcloud_write(string, point, options)",
)
def lookup(call: Call) -> None:
    raise call.refusal(f"{call.name} is not supported yet")
