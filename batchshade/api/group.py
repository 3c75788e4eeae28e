"""A shader group, ready to shade batches."""

from __future__ import annotations

import copy
import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from batchshade.api.layer import Layer, network_of
from batchshade.errors import InputError, did_you_mean
from batchshade.frontend import group_text, is_shader_file, saved_group
from batchshade.ir.network import Network, scalars_for
from batchshade.ir.shader import Kind, Scalar
from batchshade.jit.codegen.width import WIDTHS
from batchshade.jit.compile.kernel import readable, signature_of
from batchshade.jit.compile.variant import Variant
from batchshade.jit.launch.job import Job
from batchshade.jit.launch.repeated_call import RepeatedCall
from batchshade.lanes.host import Depends
from batchshade.lanes.primitives import is_varying
from batchshade.lower import Options
from batchshade.lower.survey import survey
from batchshade.runflags import Runflags
from batchshade.runtime.batch import Batch
from batchshade.runtime.host import Host
from batchshade.runtime.outputs import as_rows, output_arrays
from batchshade.runtime.renderer import Renderer
from batchshade.runtime.result import Result
from batchshade.stdlib.call import Checks
from batchshade.stdlib.glue import Glue
from batchshade.support.displayed import Displayed
from batchshade.support.files import FilePath, write_text
from batchshade.support.forks import lock_for_each_process
from batchshade.support.recursion import deep_recursion
from batchshade.support.threads import core_count
from batchshade.types import Type
from batchshade.uniformity.adjust import Policy
from batchshade.uniformity.explain import explain
from batchshade.uniformity.statistics import Statistics

Parameter = tuple[int, str]  # a layer's number, and a name
Values = Mapping[Parameter, Sequence[Scalar]]

ENGINES = ("auto", "interp", "jit")
POLICIES = {policy.value: policy for policy in Policy}
_NONE_OPENED = frozenset[Parameter]()


@functools.cache
def default_renderer() -> Renderer:
    return Renderer()


class Group(Displayed):
    """The given layers and all that they draw on. The last is the root, which always runs; others run when needed.

    `entry_layers` names layers to run, in order, in place of the root. `width` fixes the kernels' number of lanes.
    """

    def __init__(
        self,
        *layers: Layer,
        name: str = "",
        entry_layers: Iterable[str] = (),
        checks: Checks = Checks(),
        lazy: bool = True,
        policy: str = "diverged",
        width: int | None = None,
        glue: Glue | None = None,
        network: Network | None = None,
    ) -> None:
        self.network = network = network or network_of(layers, name)
        if not network.layers:
            raise InputError("a group needs at least one layer")
        network.entry_layers = [network.number(layer) for layer in entry_layers] or network.entry_layers
        _check_choice("policy", policy, POLICIES)
        if width is not None and width not in WIDTHS:
            raise InputError(f"width must be one of {WIDTHS}, not {width!r}")
        self.policy, self.options, self.width = policy, Options(checks, lazy, glue or Glue()), width
        self._variants: dict[tuple[Any, ...], Variant] = {}
        self._opened = _NONE_OPENED  # in all its variants
        self._settable: dict[str, tuple[Parameter, Type, bool]] = {}
        self._lock = lock_for_each_process()
        self._repeated: RepeatedCall | None = None
        # Replaced whole on every change, so that a call in progress sees one consistent set.
        self.interactive: Values = {
            (number, name): setting.values or symbol.values
            for number, layer in enumerate(network.layers)
            for name, symbol in layer.program.parameters.items()
            if (setting := layer.setting(symbol)).interactive and symbol.values
        }

    @classmethod
    def from_network(cls, network: Network, **options: Any) -> Group:
        return cls(network=network, **options)

    def shade(
        self,
        batch: Batch,
        runflags: ArrayLike | None = None,
        outputs: Iterable[str] | str | None = None,
        *,
        engine: str = "auto",
        threads: int | None = 1,
        stats: bool = False,
        policy: str | None = None,
        renderer: Renderer | None = None,
        out: Mapping[str, Any] | None = None,
        timeout: float | None = None,
        device: str = "cpu",
        stream: Any = None,
        params: Mapping[str, Any] | None = None,
    ) -> Result:
        """Shade the points that `runflags` (a boolean mask, or indices) turn on.

        `outputs` are parameters, as "name" or "layer.name", or globals such as "Ci". By default they are the root's
        output parameters, and `Ci` if a layer sets it. `threads` of 0 or None means one for each core. `out` maps
        outputs to arrays to write into, or is an earlier result whose memory is taken over. `params` are values
        for this call alone.
        """
        if not isinstance(batch, Batch):
            raise InputError(f"shade needs a Batch, not {type(batch).__name__}")
        outputs, repeated = _names(outputs), self._repeated
        values, opened = (self.interactive, _NONE_OPENED) if params is None else self.values_with(params)
        flags = Runflags(runflags if device == "cpu" else None, batch.size)
        is_plain = timeout is None and not stats and device == "cpu"
        plain = (outputs, engine, threads, policy, renderer, opened) if is_plain else ()
        is_due = repeated is None or repeated.options != plain
        if repeated and not is_due and repeated.takes(flags):
            if (result := repeated.shade(batch, flags, out, values)) is not None:
                return result
            is_due = True
        _check_choice("engine", engine, ENGINES)
        _check_choice("policy", policy := policy or self.policy, POLICIES)
        if not isinstance(threads := threads or core_count(), int) or threads < 0:
            raise InputError(f"threads must be a whole number, or 0 for all cores, not {threads!r}")
        if not isinstance(timeout, int | float | None):
            raise InputError(f"timeout must be a number of seconds, not {timeout!r}")
        if not isinstance(renderer, Renderer | None):
            raise InputError(f"renderer must be a Renderer, not {type(renderer).__name__}")
        renderer = renderer or default_renderer()
        host = Host(batch, renderer, timeout, values)
        if device != "cpu":
            from batchshade.jit.launch.cuda.job import shade_on

            return shade_on(
                device, stream, self.variant(outputs, opened), host, runflags, out, engine=engine, stats=stats
            )
        variant = self.variant(outputs, opened, counted=stats)
        result = Result(
            variant.outputs,
            output_arrays(variant.outputs, batch.size, out, all_on=flags.all_on),
            renderer,
            "jit" if engine == "jit" else "interp",
            batch.shape,
        )
        if stats:
            result.stats = Statistics(points=batch.size)
        spare = result.take_over(out, flags) if isinstance(out, Result) else []
        if flags.on:
            job = Job(variant, host, flags, result, engine, POLICIES[policy], spare)
            if out is not None and job.may_read_its_outputs():
                job.run_apart_from_outputs(threads)
            else:
                job.run(threads)
            if is_plain and is_due:
                self._repeated = RepeatedCall.after(job, plain, threads)
        return result

    def compile_ahead(
        self, batch: Batch, outputs: Iterable[str] | str | None = None, *, renderer: Renderer | None = None
    ) -> None:
        """Start on the kernel for batches whose arrays have this one's types and strides, and do not wait for it."""
        variant = self.variant(outputs)
        inputs = readable(self.host(batch, renderer or default_renderer()).inputs(variant.questions), variant.kinds)
        rows = [as_rows(*each) for each in output_arrays(variant.outputs, 2, None, all_on=True).items()]
        variant.request(signature_of(inputs, rows, has_journal=True))

    def explain(self, batch: Batch | None = None, outputs: Iterable[str] | None = None) -> str:
        """What kernels keep uniform and what is varying, and why. With no batch, everything about a point varies."""
        variant = self.variant(outputs)
        varies = [binding.service.depends is Depends.POINT for binding in variant.bindings]
        if batch is not None:
            varies = list(map(is_varying, self.host(batch, default_renderer()).inputs(variant.questions)))
        with deep_recursion():
            return explain(
                variant.function, [p for p, flag in zip(variant.function.params, varies, strict=True) if flag]
            )

    def __setitem__(self, name: str, value: Any) -> None:
        number, symbol, _ = self.network.find(name)
        layer = self.network.layers[number]
        if (number, symbol.name) not in self.interactive:
            raise InputError(f"'{name}' is compiled in: give it as Interactive(value) to change it afterwards")
        values = scalars_for(layer.type_of(symbol), value, f"parameter '{name}'")
        with self._lock():
            if symbol.init and layer.setting(symbol).values is None:
                self._variants, self._settable, self._repeated = {}, {}, None  # until now it was its default expression
            layer.settings[symbol] = replace(layer.setting(symbol), values=values)
            self.interactive = {**self.interactive, (number, symbol.name): values}

    def to_text(self) -> str:
        """In OSL's serialised form, which `load_group` and OSL itself read."""
        return group_text.write(self.network)

    def save(self, path: FilePath) -> None:
        """Write one file for `load` that needs no sources. Glue is code, so only what it supplies is noted."""
        if is_shader_file(file := os.fspath(path)):
            raise InputError(f"'{file}' would be loaded as a shader: end a group's name otherwise, as in .bsgroup")
        checks = {name: bool(is_on) for name, is_on in self.options.checks._asdict().items()}
        saved = {
            "checks": checks,
            "glue": saved_group.supplied_by(self.options.glue),
            "lazy": bool(self.options.lazy),
            "policy": self.policy,
            "width": int(self.width or 0),
        }
        write_text(file, saved_group.write(self.network, saved))

    def __reduce__(self) -> tuple[Any, ...]:
        """Kernels do not pickle: the copy compiles its own, or finds them in the disk cache."""
        own = self.options
        rebuild = functools.partial(Group.from_network, checks=own.checks, lazy=own.lazy, glue=own.glue)
        return functools.partial(rebuild, policy=self.policy, width=self.width), (self.network,)

    def __repr__(self) -> str:
        return f"<Group of {', '.join(layer.name for layer in self.network.layers)}>"

    def host(self, batch: Batch, renderer: Renderer) -> Host:
        return Host(batch, renderer, None, self.interactive)

    def values_with(self, params: Mapping[str, Any]) -> tuple[Values, frozenset[Parameter]]:
        """The interactive values with these among them, and those of these that the group itself has compiled in."""
        if type(params) is not dict and not isinstance(params, Mapping):
            raise InputError(f"params must map the names of parameters to values, not be {type(params).__name__}")
        values, opened = {**self.interactive}, _NONE_OPENED
        for name, value in params.items():
            if type(value) is dict:  # a struct
                fields = {f"{name}.{field}": each for field, each in value.items()}
                return self.values_with({key: each for key, each in params.items() if key != name} | fields)
            parameter, type_, is_compiled_in = self._settable.get(name) or self._find_settable(name)
            scalars = value if type(value) is tuple else (value,)
            is_plain = type_.is_float_based and len(scalars) == type_.size and all(map(_is_float32, scalars))
            values[parameter] = scalars if is_plain else scalars_for(type_, value, f"parameter '{name}'")
            opened = opened | {parameter} if is_compiled_in else opened
        return values, opened

    def with_values(self, values: Values) -> Group:
        """A group for shading alone, which shares this one's kernels with all others that are given the same names."""
        vars(other := object.__new__(Group)).update(vars(self))
        other.interactive, other._opened, other._repeated = values, frozenset(values.keys() - self.interactive), None
        return other

    def _find_settable(self, name: str) -> tuple[Parameter, Type, bool]:
        number, symbol, _ = self.network.find(str(name))
        layer = self.network.layers[number]
        if symbol.fields:
            raise InputError(f"parameter '{name}' is a struct: give a dict of its fields {', '.join(symbol.fields)}")
        if any(each.destination == (number, symbol, ()) for each in self.network.connections):
            raise InputError(f"parameter '{name}' is connected, so a value for it would have no effect")
        setting = layer.setting(symbol)
        is_read = setting.interactive and (setting.values or not symbol.init)
        return self._settable.setdefault(name, ((number, symbol.name), layer.type_of(symbol), not is_read))

    def variant(
        self, outputs: Iterable[str] | str | None, opened: frozenset[Parameter] = _NONE_OPENED, *, counted: bool = False
    ) -> Variant:
        """`opened` are parameters to treat as interactive."""
        key = _names(outputs), (opened := opened | self._opened), counted
        if variant := self._variants.get(key):
            return variant
        with self._lock():
            if key not in self._variants:
                wanted = self._default_outputs() if key[0] is None else key[0]
                options = replace(self.options, notes_copies=counted)
                self._variants[key] = Variant(self._network_with(opened), wanted, options, self.width)
            return self._variants[key]

    def _network_with(self, opened: frozenset[Parameter]) -> Network:
        network = copy.copy(self.network)
        network.layers = list(network.layers)
        for number, name in opened:
            symbol = (layer := network.layers[number]).parameter(name)
            setting = replace(layer.setting(symbol), values=(0,), interactive=True)  # any values but the default
            network.layers[number] = replace(layer, settings=layer.settings | {symbol: setting})
        return network

    def _default_outputs(self) -> list[str]:
        root, layers = (self.network.entry_layers or [-1])[-1], self.network.layers
        prefix = "" if layers[root] is layers[-1] else f"{layers[root].name}."
        symbols = layers[root].program.parameters.values()
        names = [prefix + symbol.name for symbol in symbols if symbol.kind is Kind.OUTPUT and not symbol.fields]
        return names + ["Ci"] * any("Ci" in survey(layer.program).writes for layer in layers)


def _is_float32(value: Any) -> bool:
    return type(value) is float and abs(value) < 3e38


def _names(outputs: Iterable[str] | str | None) -> tuple[str, ...] | None:
    return outputs if outputs is None else (outputs,) if isinstance(outputs, str) else tuple(outputs)


def _check_choice(what: str, choice: Any, choices: Any) -> None:
    if not isinstance(choice, str) or choice not in choices:
        raise InputError(
            f"{what} must be {' or '.join(map(repr, choices))}, not {choice!r}{did_you_mean(str(choice), choices)}"
        )
