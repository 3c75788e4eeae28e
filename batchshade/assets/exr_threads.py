"""OpenEXR keeps a pool of threads, for which a forked child would wait for ever. So it is emptied before a fork."""

import sys

from batchshade.support import forks

_NO_THREADS = -1


def _empty_the_pool() -> None:
    if oiio := sys.modules.get("OpenImageIO"):
        wanted = oiio.get_int_attribute("exr_threads")
        # The pool follows this setting whenever a reader or a writer is made, and so fills again by itself.
        oiio.attribute("exr_threads", _NO_THREADS)
        oiio.ImageOutput.create("exr")
        oiio.attribute("exr_threads", wanted)


forks.BEFORE.append(_empty_the_pool)
