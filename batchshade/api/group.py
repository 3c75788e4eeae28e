"""A shader group, ready to shade batches."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from batchshade.api.direct import Direct
from batchshade.api.job import Job
from batchshade.api.layer import Layer, network_of
from batchshade.api.outputs import output_arrays
from batchshade.api.result import Result
from batchshade.api.saved import options_to_save
from batchshade.api.variant import Variant
from batchshade.errors import InputError, did_you_mean
from batchshade.frontend import group_text, is_shader_file, saved_group
from batchshade.ir.network import Network, scalars_for
from batchshade.ir.shader import Kind, Scalar
from batchshade.lanes.host import Depends
from batchshade.lanes.primitives import is_varying
from batchshade.lower import Options
from batchshade.lower.survey import survey
from batchshade.runflags import Runflags
from batchshade.runtime.batch import Batch
from batchshade.runtime.host import Host
from batchshade.runtime.renderer import Renderer
from batchshade.stdlib.call import Checks
from batchshade.stdlib.glue import Glue
from batchshade.support.displayed import Displayed
from batchshade.support.files import FilePath, write_text
from batchshade.support.forks import lock_for_each_process
from batchshade.support.recursion import deep_recursion
from batchshade.uniformity.adjust import Policy
from batchshade.uniformity.explain import explain
from batchshade.uniformity.statistics import Statistics

ENGINES = ("auto", "interp", "jit")
POLICIES = {policy.value: policy for policy in Policy}
WIDTHS = (1, 4, 8, 16, 32, 64)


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
        self.policy, self._options, self._width = policy, Options(checks, lazy, glue or Glue()), width
        self._variants: dict[tuple[tuple[str, ...] | None, bool], Variant] = {}
        self._lock = lock_for_each_process()
        self._direct: Direct | None = None
        # Replaced whole on every change, so that a call in progress sees one consistent set.
        self._interactive: Mapping[tuple[int, str], Sequence[Scalar]] = {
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
    ) -> Result:
        """Shade the points that `runflags` (a boolean mask, or indices) turn on.

        `outputs` are parameters, as "name" or "layer.name", or globals such as "Ci". By default they are the root's
        output parameters, and `Ci` if a layer sets it. `threads` of 0 or None means one for each core. `out` maps
        outputs to arrays to write into, or is an earlier result whose memory is taken over.
        """
        if not isinstance(batch, Batch):
            raise InputError(f"shade needs a Batch, not {type(batch).__name__}")
        outputs, direct = _names(outputs), self._direct
        flags = Runflags(runflags if device == "cpu" else None, batch.size)
        is_plain = timeout is None and not stats and device == "cpu"
        plain = (outputs, engine, threads, policy, renderer, self._interactive) if is_plain else ()
        is_due = direct is None or direct.options != plain
        if direct and not is_due and direct.takes(flags):
            if (result := direct.shade(batch, flags, out)) is not None:
                return result
            is_due = True
        _check_choice("engine", engine, ENGINES)
        _check_choice("policy", policy := policy or self.policy, POLICIES)
        if not isinstance(threads := threads or os.cpu_count() or 1, int) or threads < 0:
            raise InputError(f"threads must be a whole number, or 0 for all cores, not {threads!r}")
        if not isinstance(timeout, int | float | None):
            raise InputError(f"timeout must be a number of seconds, not {timeout!r}")
        if not isinstance(renderer, Renderer | None):
            raise InputError(f"renderer must be a Renderer, not {type(renderer).__name__}")
        if device != "cpu":
            from batchshade.api.device import shade_on

            host = self.host(batch, renderer or default_renderer(), timeout)
            return shade_on(device, stream, self.variant(outputs), host, runflags, out, engine=engine, stats=stats)
        variant, renderer = self.variant(outputs, counted=stats), renderer or default_renderer()
        result = Result(
            variant.outputs,
            output_arrays(variant.outputs, batch.size, out, all_on=flags.all_on),
            renderer,
            "jit" if engine == "jit" else "interp",
            batch.shape,
        )
        if stats:
            result.stats = Statistics(points=batch.size)
        spare = out.release_tapes() if isinstance(out, Result) else []
        if flags.on:
            job = Job(variant, self.host(batch, renderer, timeout), flags, result, engine, POLICIES[policy], spare)
            if out is not None:
                job.separate_inputs_from_outputs()
            job.run(threads)
            if is_plain and is_due:
                self._direct = Direct.after(job, plain, threads)
        return result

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
        if (number, symbol.name) not in self._interactive:
            raise InputError(f"'{name}' is compiled in: give it as Interactive(value) to change it afterwards")
        values = scalars_for(layer.type_of(symbol), value, f"parameter '{name}'")
        with self._lock():
            if symbol.init and layer.setting(symbol).values is None:
                self._variants, self._direct = {}, None  # until now it was its default expression
            layer.settings[symbol] = replace(layer.setting(symbol), values=values)
            self._interactive = {**self._interactive, (number, symbol.name): values}

    def to_text(self) -> str:
        """In OSL's serialised form, which `load_group` and OSL itself read."""
        return group_text.write(self.network)

    def save(self, path: FilePath) -> None:
        """Write one file for `load` that needs no sources. Glue is code, so it is left out."""
        if is_shader_file(file := os.fspath(path)):
            raise InputError(f"'{file}' would be loaded as a shader: end a group's name otherwise, as in .bsgroup")
        write_text(file, saved_group.write(self.network, options_to_save(self._options, self.policy, self._width)))

    def __reduce__(self) -> tuple[Any, ...]:
        """Kernels do not pickle: the copy compiles its own, or finds them in the disk cache."""
        own = self._options
        rebuild = functools.partial(Group.from_network, checks=own.checks, lazy=own.lazy, glue=own.glue)
        return functools.partial(rebuild, policy=self.policy, width=self._width), (self.network,)

    def __repr__(self) -> str:
        return f"<Group of {', '.join(layer.name for layer in self.network.layers)}>"

    def host(self, batch: Batch, renderer: Renderer, timeout: float | None = None) -> Host:
        return Host(batch, renderer, timeout, self._interactive)

    def variant(self, outputs: Iterable[str] | str | None, *, counted: bool = False) -> Variant:
        names = _names(outputs)
        if variant := self._variants.get((names, counted)):
            return variant
        with self._lock():
            if (names, counted) not in self._variants:
                wanted = self._default_outputs() if names is None else names
                options = replace(self._options, notes_copies=counted)
                self._variants[names, counted] = Variant(self.network, wanted, options, self._width)
            return self._variants[names, counted]

    def _default_outputs(self) -> list[str]:
        root, layers = (self.network.entry_layers or [-1])[-1], self.network.layers
        prefix = "" if layers[root] is layers[-1] else f"{layers[root].name}."
        symbols = layers[root].program.parameters.values()
        names = [prefix + symbol.name for symbol in symbols if symbol.kind is Kind.OUTPUT and not symbol.fields]
        return names + ["Ci"] * any("Ci" in survey(layer.program).writes for layer in layers)


def _names(outputs: Iterable[str] | str | None) -> tuple[str, ...] | None:
    return outputs if outputs is None else (outputs,) if isinstance(outputs, str) else tuple(outputs)


def _check_choice(what: str, choice: Any, choices: Any) -> None:
    if not isinstance(choice, str) or choice not in choices:
        raise InputError(
            f"{what} must be {' or '.join(map(repr, choices))}, not {choice!r}{did_you_mean(str(choice), choices)}"
        )
