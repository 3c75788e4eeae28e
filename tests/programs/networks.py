"""Random groups of connected layers that use the whole language and library, with points to shade."""

import random

import numpy as np

import batchshade as bs
from batchshade.types import CLOSURE, FLOAT, INT, STRING
from programs.expressions import PAIR, TRIPLES
from programs.shaders import ARRAYS, SIMPLE, Shader

_EDGES = np.array([np.nan, np.inf, -np.inf, 3e38, -1e20, 1e-42, -0.0, 0, 1, -1, 2**31, 1e6], np.float32)
_INT_EDGES = np.array([-(2**31), 2**31 - 1, -1, 0, 32, 5], np.int32)


class Network:
    """For each layer, `shaders` has its source, and `values` and `connections` what its parameters are given."""

    def __init__(self, seed):
        self.random, self.is_tame = random.Random(seed), seed % 3 == 0
        self.shaders, self.values, self.connections = [], [], []
        count = self.random.choice([1, 1, 1, 1, 1, 2, 2, 2, 3, 4])
        for number in range(count):
            self._add_layer(f"layer{number}", statements=max(1, 3 // count))

    def _add_layer(self, name, statements):
        choice, types = self.random.choice, (*SIMPLE, *SIMPLE, *ARRAYS, PAIR)
        inputs, values, connections = {}, {}, {}
        for parameter in (f"in{number}" for number in range(choice([1, 2, 3]))):
            if self.shaders and self.random.random() < 0.75:
                source = self.random.randrange(len(self.shaders))
                output, type_ = choice(list(self.shaders[source].outputs.items()))
                component, target = None, parameter
                if type_ in TRIPLES and self.random.random() < 0.3:
                    component, type_ = choice([0, 1, 2]), FLOAT
                if type_ == FLOAT and self.random.random() < 0.3:
                    target, type_ = parameter + choice(["", "[1]"]), choice(TRIPLES)
                inputs[parameter], connections[target] = type_, (source, output, component)
            else:
                inputs[parameter] = type_ = choice(types)
                if type_.element not in (CLOSURE, PAIR) and self.random.random() < 0.7:
                    values[parameter] = self._value(type_), choice([None, None, bs.Interactive, bs.Interpolated])
        outputs = {f"out{number}": choice(types) for number in range(choice([1, 2]))}
        self.shaders.append(Shader(self.random, self.is_tame, name, inputs, outputs, statements))
        self.values.append(values)
        self.connections.append(connections)

    def _value(self, type_):
        choices = {INT: [0, 1, -3, 6], STRING: ["a", "b", ""]}.get(type_.element, [0.0, 1.0, 0.5, -2.0])
        scalars = self.random.choices(choices, k=type_.size)
        return scalars[0] if type_.size == 1 else scalars

    def layers(self, *, all_interactive=False):
        layers = []
        for shader, values, connections in zip(self.shaders, self.values, self.connections, strict=True):
            given = {}
            for name, (value, kind) in values.items():
                kind = kind or (all_interactive and bs.Interactive)
                given[name] = kind(value) if kind else value
            for name, (source, output, component) in connections.items():
                given[name] = layers[source][output] if component is None else layers[source][output][component]
            layers.append(bs.compile(shader.source, f"{shader.name}.osl").layer(shader.name, **given))
        return layers


class Points:
    """Each input is uniform for some seeds. Those of a program that is not tame have NaNs and the like among them."""

    def __init__(self, seed, size, is_tame):
        self.random, self.size, self.is_tame = np.random.default_rng(seed), size, is_tame
        self.globals = {name: [self._floats() for _ in range(3)] for name in ("u", "v")}
        self.globals |= {"P": [self._floats(3) for _ in range(3)], "N": [self._floats(3)], "I": [self._floats(3)]}
        self.globals["time"] = [self._floats()]
        keys = self._with_edges(self.random.integers(-20, 20, size, np.int32), _INT_EDGES)
        self.userdata = {"key": keys, "knob": np.int32(self.random.integers(9)), "level": self._floats()}

    def _with_edges(self, values, edges):
        is_edge = self.random.random(values.shape) < (0 if self.is_tame else 0.15)
        return np.where(is_edge, self.random.choice(edges, values.shape), values)

    def _floats(self, *shape):
        values = self.random.random((self.size, *shape), np.float32) * 2 - 0.5
        values = self._with_edges(np.round(values * 16) / 16 if self.is_tame else values, _EDGES)
        return np.broadcast_to(values[0], values.shape) if self.random.random() < 0.2 else values

    def batch(self, only=None):
        """Of all the points, or of one, whose inputs are then all uniform."""

        def given(values):
            is_uniform = not values.ndim or not values.strides[0]
            return values if not values.ndim else values[only or 0] if is_uniform or only is not None else values

        globals_ = {
            name: bs.Dual(*map(given, parts)) if len(parts) > 1 else given(*parts)
            for name, parts in self.globals.items()
        }
        userdata = {name: given(values) for name, values in self.userdata.items()}
        return bs.Batch(self.size if only is None else 1, userdata=userdata, **globals_)


class _Floor(bs.Renderer):
    def trace(self, batch, rays):
        return bs.Hits(rays.origin.value[:, 2] < rays.maxdist, {})


def renderer():
    """With all that `library` names."""
    pixels, textures = np.random.default_rng(0), bs.Textures()
    textures["image"] = pixels.integers(0, 256, (12, 20, 3), np.uint8)
    textures["tile.1001"] = textures["tile.1002"] = pixels.random((4, 4), np.float32)
    textures["volume"] = bs.Volume(pixels.random((3, 4, 5), np.float32))
    textures["cloud"] = bs.PointCloud(pixels.random((20, 3)), age=pixels.random(20))
    sheared = np.array([[2, 0, 0, 0], [1, 1, 0, 0], [0, 0, 0.5, 0], [1, 2, 3, 1]])
    return _Floor(textures=textures, transforms={"object": sheared})
