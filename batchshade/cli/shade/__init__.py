"""`batchshade shade`: shade a grid of points, as `testshade` does."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from batchshade.api import Group, Result
from batchshade.assets.encoding import DEPTHS
from batchshade.cli.parser import refuse
from batchshade.cli.shade.flags import CommandLine, usage
from batchshade.cli.shade.grid import Grid
from batchshade.cli.shade.images import Image
from batchshade.cli.shade.layers import network_of
from batchshade.cli.shade.options import Options
from batchshade.cli.shade.printing import Printer
from batchshade.cli.shade.stage import Stage
from batchshade.cli.shade.values import parameter_value
from batchshade.errors import InputError
from batchshade.ir.network import Network
from batchshade.ir.shader import Kind
from batchshade.support.drafts import check_writable, replacing
from batchshade.types import GLOBALS, Type
from batchshade.uniformity.statistics import Statistics

_NO_FILE = "null"


def run(argv: Sequence[str]) -> int:
    line = CommandLine(argv)
    if "help" in line:
        print(usage())
    elif "preview" in line or "watch" in line or "show" in line:
        from batchshade.cli.shade import preview

        return preview.run(line)
    else:
        _Job(line).run()
    return 0


class _Job:
    def __init__(self, line: CommandLine) -> None:
        self.line, self.grid, options = line, Grid(line), Options(line)
        (self.iterations,), running = line.counts("iters", "1", least=1), line.running()
        data_format = line.choice("d", "", *DEPTHS)
        network = network_of(line, options)
        self.group = Group.from_network(network, checks=options.checks)
        self.changes = dict(_changes(line, network))
        if self.iterations == 1:
            refuse(["reparam"], line, "without --iters 2 or more, since it applies after the first time")
        if "print" in line:
            refuse(["d"], line, "with --print, which writes no images")
        outputs = list(_outputs(line, network))
        self.names = list(dict.fromkeys(name for name, _, _ in outputs))
        self.images = [
            (name, Image(file, type_, self.grid, data_format, options.texts["colorspace"]))
            for name, type_, file in outputs
            if file != _NO_FILE and "print" not in line
        ]
        check_writable(image.file for _, image in self.images)
        self.printer = Printer(repeats=options.switches["error_repeats"])
        self.arguments: dict[str, Any] = {
            "outputs": list(dict.fromkeys([*self.names, "Ci"])),
            **running,
            "stats": "runstats" in line,
            "renderer": Stage(line, options, self.grid),
        }

    def run(self) -> None:
        statistics = Statistics()
        results: dict[int, Result] = {}
        for iteration in range(1, self.iterations + 1):
            for band in self.grid.bands:
                is_kept = self.images and iteration == self.iterations
                out = {name: image.rows(band) for name, image in self.images} if is_kept else results.get(len(band))
                result = results[len(band)] = self.group.shade(self.grid.batch(band), out=out, **self.arguments)
                if result.stats:
                    statistics.add(result.stats)
                if iteration < self.iterations:
                    self.printer.log(result.log)
                else:
                    self._keep(result, band)
            if iteration == 1:
                for name, value in self.changes.items():
                    self.group[name] = value
        with replacing(*(image.file for _, image in self.images)) as drafts:
            for draft, (_, image) in zip(drafts, self.images, strict=True):
                image.write(draft)
        if self.arguments["stats"]:
            print(statistics)

    def _keep(self, result: Result, band: range) -> None:
        if "print" in self.line:
            values = [(name.split(".", 1)[-1], result[name]) for name in self.names]
            self.printer.log_with_values(result.log, values, band, self.grid.width)
        else:
            self.printer.log(result.log)
        for name, image in self.images:
            image.rows(band)[:] = result[name]  # no work, unless another image has the same output


def _changes(line: CommandLine, network: Network) -> Iterator[tuple[str, Any]]:
    for given in line.every("reparam"):
        layer = network.layers[network.number(given.operands[0])]
        symbol = layer.parameter(given.operands[1])
        if not layer.setting(symbol).interactive:
            raise InputError(f"--reparam cannot change '{symbol.name}': give it first with --param:interactive=1")
        yield f"{layer.name}.{symbol.name}", parameter_value(given, symbol.type)


def _outputs(line: CommandLine, network: Network) -> Iterator[tuple[str, Type, str]]:
    """The name, type and file of each."""
    asked = [given.operands for given in line.every("o")] or [(name, _NO_FILE) for name in _by_default(line, network)]
    for name, file in asked:
        if name in GLOBALS and not any(name in layer.program.parameters for layer in network.layers):
            type_ = GLOBALS[name]
        else:
            layer, symbol, _ = network.find(name)
            type_ = network.layers[layer].type_of(symbol)
        if "print" in line and type_.base in ("closure", "struct"):
            raise InputError(f"the output '{name}' is {type_}, which --print cannot show")
        if file != _NO_FILE:
            if not (type_.is_float_based or type_.base == "int" or "print" in line):
                raise InputError(f"the output '{name}' is {type_}, which an image cannot hold")
            print(f"Output {name} to {file}")
        yield name, type_, file


def _by_default(line: CommandLine, network: Network) -> list[str]:
    """`Cout`, as in testshade. Where there is none, `--print` shows the last layer's outputs."""
    symbols = [each for layer in network.layers if (each := layer.program.parameters.get("Cout"))][-1:]
    if not symbols and "print" in line:
        symbols = [each for each in network.layers[-1].program.parameters.values() if each.kind is Kind.OUTPUT]
    return [each.name for each in symbols if each.type.base not in ("closure", "struct")]
