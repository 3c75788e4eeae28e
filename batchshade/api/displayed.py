"""The hook by which Jupyter shows an object."""

import importlib


class Displayed:
    __slots__ = ()

    def _repr_html_(self) -> str:
        # By name, since drawing belongs to a higher layer, which only a notebook needs.
        page: str = importlib.import_module("batchshade.display.notebook").html_of(self)
        return page
