"""Images that say which working space their colours are in."""

from __future__ import annotations

from typing import Any

from batchshade.assets.encoding import Encoding
from batchshade.assets.images import ImageWriter
from batchshade.support.drafts import Draft

# The identifiers of the Color Interop Forum, which OpenColorIO and OpenEXR use.
_IDENTIFIERS = {
    **dict.fromkeys(("Rec709", "sRGB"), "lin_rec709_scene"),
    "ACEScg": "lin_ap1_scene",
    "ACES2065-1": "lin_ap0_scene",
    "AdobeRGB": "lin_adobergb_scene",
}


class MapWriter(ImageWriter):
    """`color_space` is that of colours that are stored as floats. Whole numbers are always sRGB."""

    def __init__(
        self, draft: Draft, size: tuple[int, int], channels: int, encoding: Encoding, color_space: str = "Rec709"
    ) -> None:
        super().__init__(draft, size, channels, encoding)
        self._identifier = _IDENTIFIERS.get(color_space, "unknown")

    def spec(self) -> Any:
        spec = super().spec()
        if self.encoding.is_color and not self.encoding.is_srgb:
            spec.attribute("oiio:ColorSpace", self._identifier)
        return spec
