"""Small MaterialX documents, for the tests of what they mean."""

import numpy as np
import OpenImageIO

import batchshade as bs
from batchshade.frontend import materialx

FLAT = {"N": (0, 0, 1), "dPdu": (1, 0, 0), "dPdv": (0, 1, 0), "I": (0, 0, -1)}


def node(category, name, type_, attributes="", /, **inputs):
    """Each input is "TYPE VALUE" or "TYPE @NODE", and then any other attributes after a bar."""
    ports = []
    for key, text in inputs.items():
        given, _, others = text.partition("|")
        kind, _, value = given.partition(" ")
        source = f'nodename="{value[1:]}"' if value.startswith("@") else f'value="{value}"' * bool(value)
        ports.append(f'<input name="{key.rstrip("_")}" type="{kind}" {source} {others} />')
    return f'<{category} name="{name}" type="{type_}" {attributes}>{"".join(ports)}</{category}>\n'


def text_of(body, attributes="", version="1.39"):
    """The body starts on line 2."""
    return f'<materialx version="{version}" {attributes}>\n{body}</materialx>'


def load(body, name="", attributes="", version="1.39"):
    return bs.Shader(materialx.load("a.mtlx", name, text=text_of(body, attributes, version)))


def shade(body, engine, batch=None, renderer=None, **document):
    """The document's result as rows of numbers, at the middle of a flat square unless a batch is given."""
    shader = load(body, **document)
    names = [name for name in shader.params if name.startswith("out.")] or ["out"]
    batch = batch or bs.Batch(u=[0.5], v=[0.5], **FLAT)
    result = shader.shade(batch, outputs=names, engine=engine, renderer=renderer)
    assert not result.log
    return np.hstack([np.reshape(result[name], (len(batch), -1)) for name in names])


def write_bytes(path, pixels):
    """An 8-bit image, whose colours are stored as they are given."""
    image = OpenImageIO.ImageBuf(np.ascontiguousarray(pixels, np.uint8))
    image.specmod().attribute("oiio:UnassociatedAlpha", 1)
    if image.nchannels == 2:
        image.specmod().alpha_channel = 1
    assert image.write(path)
