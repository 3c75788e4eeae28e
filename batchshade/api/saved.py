"""The options of `Group` that a saved group keeps."""

from __future__ import annotations

from typing import Any

from batchshade.frontend.saved_group import field
from batchshade.lower import Options
from batchshade.stdlib.call import Checks


def options_to_save(options: Options, policy: str, width: int | None) -> dict[str, Any]:
    checks = {name: bool(is_on) for name, is_on in options.checks._asdict().items()}
    return {"checks": checks, "lazy": bool(options.lazy), "policy": policy, "width": int(width or 0)}


def saved_options(saved: dict[str, Any]) -> dict[str, Any]:
    """As arguments of `Group`."""
    checks = field(saved, "checks", dict)
    return {
        "checks": Checks(**{name: field(checks, name, bool) for name in Checks._fields if name in checks}),
        "lazy": field(saved, "lazy", bool),
        "policy": field(saved, "policy", str),
        "width": field(saved, "width", int) or None,
    }
