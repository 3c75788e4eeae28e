"""A group bound to a batch, for compiled code to call."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.api.group import Group, default_renderer
from batchshade.errors import InputError
from batchshade.jit.codegen.abi import Signature, Word, address_of
from batchshade.jit.compile.kernel import fields_of, readable, signature_of
from batchshade.jit.launch.bound import BoundKernel, in_pieces_that_fit
from batchshade.jit.launch.flatten import flatten_tape, plans_of
from batchshade.jit.launch.handles import Handle, launch
from batchshade.lanes.host import Role, check_integers
from batchshade.lanes.primitives import is_varying
from batchshade.runflags import Piece, Runflags
from batchshade.runtime.batch import Batch
from batchshade.runtime.host import Host
from batchshade.runtime.journal import Log, compile_log, read_journal
from batchshade.runtime.outputs import as_rows, output_arrays
from batchshade.runtime.renderer import Renderer
from batchshade.runtime.result import Named
from batchshade.stdlib.interning import Held, hold
from batchshade.stdlib.texture.layout import DIRECTORY
from batchshade.support.threads import check_stop

_NO_EVICTIONS = np.zeros(1, np.int64)
_PUBLISHED: list[NDArray[np.int64]] = []  # never freed, so that a handle that outlives its owner is refused


class CompiledGroup:
    """A group's kernel, tied to one batch. The batch's arrays are read in place at every call; its single values and
    the parameters, now and by `bind`.

    `outputs` holds the arrays that calls write to, and `handle` is what `shade` and its relatives take. Groups whose
    one output is `Ci` may share an array of `closures` for it.
    """

    def __init__(
        self,
        group: Group,
        batch: Batch,
        outputs: Iterable[str] | str | None = None,
        renderer: Renderer | None = None,
        closures: NDArray[np.int32] | None = None,
        *,
        params: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(group, Group) or not isinstance(batch, Batch):
            raise InputError(
                f"CompiledGroup needs a Group and a Batch, not {type(group).__name__} and {type(batch).__name__}"
            )
        self._group, self._batch, self._renderer = group, batch, renderer or default_renderer()
        self._names = outputs if isinstance(outputs, str | None) else tuple(outputs)
        self._choose(params)
        arrays = output_arrays(self._variant.outputs, batch.size, None, all_on=False)
        if closures is not None:
            if list(arrays) != ["Ci"] or not self._variant.has_closures:
                raise InputError("`closures` is for a group whose one output is the closure Ci")
            if not isinstance(closures, np.ndarray) or closures.dtype != np.int32 or closures.shape != (batch.size,):
                raise InputError(f"`closures` must be an array of int32 with shape ({batch.size},)")
            arrays["Ci"] = closures
        self.outputs, self._rows = Named(arrays, "there is no output"), [as_rows(*each) for each in arrays.items()]
        self.words, self._failure = np.zeros(len(Handle), np.int64), list[BaseException]()
        finish_call = weakref.WeakMethod(self._finish_call)
        self._in_python = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: (finish_call() or int)())
        self.words[[Handle.SIZE, Handle.RAY_TYPE]] = batch.size, -1
        self.words[Handle.IN_PYTHON] = ctypes.cast(self._in_python, ctypes.c_void_p).value or 0
        self._points: NDArray[np.int32] | None = None
        self._strings: list[Held] = []  # in the outputs, from hosts that are gone
        self._bind()

    @property
    def handle(self) -> int:
        if self._points is None:
            self._points = np.zeros((3, self._batch.size), np.int32)
            self.words[Handle.POINTS] = address_of(self._points)
            self.words[Handle.LAUNCH] = launch.code.load().address
            self.words[Handle.FLATTEN] = flatten_tape.code.load().address if self._variant.has_closures else 0
            _PUBLISHED.append(self.words)
            weakref.finalize(self, self.words.fill, 0).atexit = False
        return address_of(self.words)

    def bind(self, params: Mapping[str, Any] | None = None) -> None:
        """Read the single values, the parameters and the textures' files again. `params` hold until the next time."""
        self._choose(params)
        self._bind()

    def finish(self) -> Log:
        """What the last call's shaders printed and reported. If that call failed, this raises the error."""
        if self.words[Handle.FAILED]:
            self.words[Handle.FAILED] = 0
            raise self._failure.pop() if self._failure else KeyboardInterrupt
        journals, host = self._bound.journals, self._bound.host
        self._bound.tape.length = self._bound.block[Word.TAPE_LENGTH] or 1
        lines = read_journal(self._bound.tape, journals[:, 0], journals[:, 1], host) if len(journals) else []
        return compile_log(lines, self._renderer)

    def _choose(self, params: Mapping[str, Any] | None) -> None:
        self._values, opened = self._group.values_with(params or {})
        self._variant = self._group.variant(self._names, opened)

    def _read_inputs(self) -> Signature:
        """Gives their signature."""
        self._strings = [hold(self.outputs[name]) for name, type_ in self._variant.outputs if type_.base == "string"]
        self._host = Host(self._batch, self._renderer, None, self._values)
        self._inputs = readable(self._host.inputs(self._variant.questions), self._variant.kinds)
        return signature_of(self._inputs, self._rows, has_journal=True)

    def _bind(self) -> None:
        self._read_inputs()
        first = self._inputs
        self._point_at_kernel(self._read_inputs())
        # What is converted or computed from the caller's arrays lies somewhere new each time that it is read.
        pairs = zip(first, self._inputs, strict=True)
        is_in_place = all(is_varying(b) and address_of(a) == address_of(b) for a, b in pairs if is_varying(a))
        self.words[Handle.CODE] = self._kernel.code.address * (is_in_place and not self._variant.asks_about_points)

    def _point_at_kernel(self, signature: Signature) -> None:
        kernel = self._variant.kernel(signature, check_stop)
        self._kernel, self._plans = kernel, plans_of(list(kernel.resources.layouts), self._renderer.closures)
        roles = ((each.service.role, each.service.name) for each in self._variant.bindings)
        at = next((at for at, role in enumerate(roles) if role == (Role.GLOBAL, "raytype")), None)
        is_textured = DIRECTORY in kernel.resources.buffers
        self.words[Handle.RAY_WORD] = 0 if at is None or is_varying(self._inputs[at]) else Word.FIRST_INPUT + 2 * at
        self.words[Handle.EVICTIONS] = address_of(
            self._renderer.textures.pool.evictions if is_textured else _NO_EVICTIONS
        )
        self.words[Handle.PLANS], self.words[Handle.WIDTH] = address_of(self._plans), kernel.width
        pairs = zip(self._inputs, self._variant.kinds, strict=True)
        wide = [column for column, kind in pairs if kind == "i" and is_varying(column) and column.itemsize == 8]
        self._wide_inputs = np.array([*fields_of(wide, []), 0], np.int64)
        self.words[Handle.WIDE_INPUTS] = address_of(self._wide_inputs)
        self._new_block(None)

    def _new_block(self, spare: Any) -> None:
        kernel, arrays, size = self._kernel, (self._inputs, self._rows), self._batch.size
        bound = BoundKernel(kernel, fields_of(*arrays), arrays, self._host, spare)
        bound.reserve(size, (size // kernel.width + 3) * sum(each.length for each in kernel.resources.layouts))
        if self.words[Handle.RAY_WORD] and self.words[Handle.RAY_TYPE] >= 0:
            bound.block[self.words[Handle.RAY_WORD]] = self.words[Handle.RAY_TYPE]
        self._bound, self.words[Handle.BLOCK] = bound, ctypes.addressof(bound.block)

    def _finish_call(self) -> None:
        """Compiled code cannot pass an exception on, so it is kept for `finish`."""
        try:
            piece = self._last_points()
            if self.words[Handle.CODE]:
                for column, binding in zip(self._inputs, self._variant.bindings, strict=True):
                    if is_varying(column) and binding.service.results[binding.result] == "i":
                        check_integers(f"the batch's {binding.service.name}", column[piece.key])
                self._new_block(self._bound.tape.words)
            else:
                self._point_at_kernel(self._read_inputs())
            in_pieces_that_fit(self._run, piece)
            self.words[Handle.FAILED] = 0
        except BaseException as failure:
            self._failure[:] = [failure]

    def _last_points(self) -> Piece:
        start, count, indices = self.words[Handle.START : Handle.INDICES + 1].tolist()
        if indices:
            points = np.ctypeslib.as_array((ctypes.c_int32 * count).from_address(indices))
            return next(Runflags(points.copy(), self._batch.size).pieces(count))
        if not 0 <= start <= self._batch.size - count:
            raise InputError(f"points {start} to {start + count} are not all in a batch of {self._batch.size}")
        return Piece(start, count)

    def _run(self, piece: Piece) -> None:
        with self._renderer.textures.lease():
            self._bound.run(piece)
