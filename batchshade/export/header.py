"""The C header that goes with an exported kernel."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from importlib import resources
from string import Template
from typing import NamedTuple

from batchshade.export.c_text import Names, braces, number, string, table
from batchshade.export.inputs import Input, unbound_error
from batchshade.export.records import record_tables
from batchshade.jit import cache
from batchshade.jit.codegen.abi import Word
from batchshade.jit.codegen.gpu import RUNFLAGS, is_gpu
from batchshade.jit.compile.kernel import Kernel
from batchshade.lanes.graph import Call, Function, Node, walk
from batchshade.lanes.host import Table
from batchshade.lower import Output
from batchshade.runtime import tape
from batchshade.runtime.host import Host
from batchshade.stdlib.formatting import MAX_WIDTH
from batchshade.stdlib.interning import text_of
from batchshade.stdlib.shading_globals import RAY_TYPES
from batchshade.stdlib.texture import layout

_SCALARS = {"f": "float", "i": "int32_t"}
_TEXTURE_BUFFERS = {layout.TEXELS: "textures.texels", layout.DIRECTORY: "textures.directory"}
_WORDS_A_LINE = 8


class _Member(NamedTuple):
    """Of the struct of arguments: its declaration, the statements that give its default, and those that pack it."""

    declaration: str
    defaults: Sequence[str]
    packing: Sequence[str]


class Header:
    def __init__(
        self,
        name: str,
        kernel: Kernel,
        inputs: Sequence[Input],
        outputs: Sequence[Output],
        host: Host,
        contiguous: bool,
    ) -> None:
        self.name, self.kernel, self.inputs, self.outputs, self.host = name, kernel, inputs, outputs, host
        self.is_for_gpu = is_gpu(kernel.target)
        self.stride = "BS_CONTIGUOUS" if contiguous else "BS_ANY_STRIDE"
        # Zeros in the header can stand in for an input only where the kernel can reach them with a stride of 0.
        self.absent = "NULL" if contiguous or self.is_for_gpu else "&bs_zero"
        self.names, self.tables = Names(), list[str]()

    def text(self) -> str:
        name, needs = self.name, self.kernel.resources
        members = [*map(self._input, self.inputs), *self._outputs(), *self._buffers()]
        packing = [*(line for member in members for line in member.packing), *self._overlap_checks()]
        self.tables += record_tables(name, list(needs.layouts), self.host.renderer.closures)
        strings = (braces(id_, string(text)) for id_, text in sorted(self._strings().items()))
        self.tables.append(table("bs_string", f"{name}_strings", [*strings, "{0, NULL}"]))
        values = {
            "name": name,
            "processor": f"{self.kernel.target.cpu}, {self.kernel.target.triple}",
            "common": _common(),
            "tables": "\n\n".join(self.tables),
            "members": "\n".join(f"    {member.declaration};" for member in members),
            "defaults": "".join(f"    {line};\n" for member in members for line in member.defaults),
            "packing": "".join(f"    {line};\n" for line in packing),
            "textures": "".join(f"    {row},\n" for row in self._texture_uses()),
            "block_words": needs.block_length,
            "scratch_words": needs.scratch_words,
            "longest_record": needs.longest_record,
        }
        call = "" if self.is_for_gpu else _template("call").substitute(values)
        return _template("group").substitute(values, call=call)

    def _input(self, given: Input) -> _Member:
        count, scalar = len(given.defaults), _SCALARS[given.kind]
        words = {_element(given.name, count, at): Word.FIRST_INPUT + 2 * p for at, p in given.positions.items()}
        if given.varies:
            packing = [self._pack_array(element, word, self.absent) for element, word in words.items()]
            return _Member(f"bs_input {_declarator(given.name, count)} /* {scalar} */", [], packing)
        defaults = [
            f"args.{_element(given.name, count, at)} = {number(given.kind, value)}"
            for at, value in enumerate(given.defaults)
            if value
        ]
        packing = [f"memcpy(block + {word}, &args->{element}, 4)" for element, word in words.items()]
        if (use := given.texture) and use.error_position is not None:
            word = Word.FIRST_INPUT + 2 * use.error_position
            packing.append(f"block[{word}] = args->{given.name} ? 0 : {unbound_error(use.name)}")
        return _Member(f"{scalar} {_declarator(given.name, count)}", defaults, packing)

    def _outputs(self) -> Iterator[_Member]:
        word = Word.FIRST_INPUT + 2 * len(self.kernel.signature.inputs)
        for label, type_ in self.outputs:
            name, count = self.names.new("out", label), type_.size
            packing = [self._pack_array(_element(name, count, at), word + 2 * at, "NULL") for at in range(count)]
            scalar = _SCALARS["f" if type_.is_float_based else "i"]
            yield _Member(f"bs_output {_declarator(name, count)} /* {scalar}, for {type_} */", [], packing)
            word += 2 * count

    def _overlap_checks(self) -> Iterator[str]:
        inputs, outputs, _ = self.kernel.signature
        written = f"block + {Word.FIRST_INPUT + 2 * len(inputs)}, {len(outputs)}"
        for position in (position for position, storage in enumerate(inputs) if storage):
            yield f"ok &= bs_is_no_output(block + {Word.FIRST_INPUT + 2 * position}, {written})"

    def _pack_array(self, element: str, word: int, absent: str) -> str:
        array = f"args->{element}"
        return f"ok &= bs_pack_array(block + {word}, {array}.data, {array}.stride, {self.stride}, {absent})"

    def _buffers(self) -> Iterator[_Member]:
        def packed(member: str, word: int) -> str:
            return f"ok &= bs_pack_words(block + {word}, args->{member}, {'NULL' if self.is_for_gpu else '&bs_zero'})"

        buffers = self.kernel.resources.buffers
        packing = [packed(member, buffers[each]) for each, member in _TEXTURE_BUFFERS.items() if each in buffers]
        yield _Member("bs_textures textures", [], packing)
        for buffer in (each for each in buffers if each not in _TEXTURE_BUFFERS):
            member = self.names.new("table", buffer.name)
            words = [number("i", word) for word in self.host.words(buffer)]
            rows = (", ".join(words[at : at + _WORDS_A_LINE]) for at in range(0, len(words), _WORDS_A_LINE))
            self.tables.append(table("int32_t", f"{self.name}_{member}", rows))
            defaults = [f"args.{member}.data = (int32_t *){self.name}_{member}", f"args.{member}.length = {len(words)}"]
            yield _Member(f"bs_words {member}", defaults, [packed(member, buffers[buffer])])

    def _texture_uses(self) -> Iterator[str]:
        for given in self.inputs:
            if use := given.texture:
                choice = (string(each) if isinstance(each, str) else number("i", each) for each in use.choice)
                yield braces(
                    string(use.name),
                    string(use.lookup),
                    int(use.is_set),
                    *choice,
                    f"offsetof({self.name}_args, {given.name})",
                )

    def _strings(self) -> dict[int, str]:
        """The graph does not tell a string's id from an int, so an int that happens to be one is listed too."""
        numbers = _integers(self.kernel.function, set())
        numbers.update(int(value) for each in self.inputs if each.kind == "i" for value in each.defaults)
        numbers.update(unbound_error(each.texture.name) for each in self.inputs if each.texture)
        return {each: text_of(each) for each in numbers if text_of(each)}


def _declarator(name: str, count: int) -> str:
    return _element(name, count, count)


def _element(name: str, count: int, at: int) -> str:
    return name if count == 1 else f"{name}[{at}]"


def _integers(function: Function, seen: set[Function]) -> set[int]:
    seen.add(function)
    found, nodes = set[int](), set(function.results)
    for statement in walk(function.body):
        nodes.update(statement.args)
        if isinstance(statement, Call) and statement.function not in seen:
            found |= _integers(statement.function, seen)
        elif isinstance(statement, Node) and isinstance(statement.data, Table) and statement.data.kind == "i":
            found.update(map(int, statement.data.values))
    return found | {int(node.data) for node in nodes if node.op == "const" and node.kind == "i"}


def _template(name: str) -> Template:
    return Template((resources.files(__package__) / "templates" / f"{name}.h.in").read_text("utf-8"))


def _common() -> str:
    """What all headers share. Its numbers come from the modules that define them."""
    enums = {"WORD": Word, "WRAP": layout.Wrap, "PIXEL": layout.Encoding, "VIEW": layout.Header}
    groups = {prefix: {each.name: each.value for each in members} for prefix, members in enums.items()}
    groups["WORD"]["RUNFLAGS"] = RUNFLAGS.value
    groups["RAY"] = {name.upper(): bit for name, bit in RAY_TYPES.items()}
    groups["TRAIT"] = {name.upper(): _trait_unit(name) for name in layout.Traits._fields}
    groups["TILE"] = {"SIDE": layout.TILE, "BORDER": layout.BORDER, "STRIDE": layout.STRIDE, "WORDS": layout.TILE_WORDS}
    groups["MAX"] = {"CHANNELS": layout.MAX_CHANNELS, "TAPE_WORDS": tape.MAX_WORDS, "WIDTH": MAX_WIDTH}
    groups["TAPE"], groups["SQUARE"] = {"LANES": tape.LANES}, {"HOLE": layout.HOLE}
    constants = "\n".join(
        f"#define BS_{prefix}_{name} {value}" for prefix, members in groups.items() for name, value in members.items()
    )
    text = "\n".join([constants, "", *(_template(part).substitute() for part in ("launch", "records", "textures"))])
    return _template("common").substitute(text=text, layout=f"0x{cache.key_of(text)[:7]}")


def _trait_unit(name: str) -> int:
    return layout.Traits(*(int(each == name) for each in layout.Traits._fields)).packed()
