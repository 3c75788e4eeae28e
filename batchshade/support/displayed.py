"""The hook by which Jupyter shows an object."""

from collections.abc import Callable
from typing import ClassVar


class Displayed:
    __slots__ = ()

    # Drawing belongs to a higher layer, so the top of the package supplies it.
    html_of: ClassVar[Callable[[object], str]]

    def _repr_html_(self) -> str:
        return Displayed.html_of(self)
