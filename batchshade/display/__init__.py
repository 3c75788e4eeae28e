"""Quick pictures of shaders, for files and for notebooks."""

from batchshade.display.picture import Picture
from batchshade.display.previews import Preview, preview

__all__ = ["Picture", "Preview", "preview"]
