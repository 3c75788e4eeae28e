"""Long jobs as numbered tiles, run on threads or on a Dask cluster, and kept on disk so that a job can be resumed."""

from batchshade.tiles.run import run_tiles
from batchshade.tiles.work import Tile, Work

__all__ = ["Tile", "Work", "run_tiles"]
