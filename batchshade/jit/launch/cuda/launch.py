"""What a bound kernel does differently on a device: where its memory is, and how it is started."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.jit.codegen.abi import Word
from batchshade.jit.codegen.gpu import RUNFLAGS
from batchshade.jit.compile.kernel import Kernel
from batchshade.jit.launch.bound import BoundKernel
from batchshade.jit.launch.cuda.workspace import Workspace
from batchshade.lanes.host import Buffer
from batchshade.runtime.host import Host
from batchshade.stdlib.texture.layout import DIRECTORY, TEXELS

_POLL_SECONDS = 0.02
_GIVE_UP = np.array([-1], np.int64)


class DeviceKernel(BoundKernel):
    """The tape and the lists are written on the device, and copied to the host's own after each launch."""

    def __init__(
        self, kernel: Kernel, code: Any, fields: Sequence[Any], host: Host, workspace: Workspace, runflags: int
    ) -> None:
        self._code, self.workspace = code, workspace
        super().__init__(kernel, fields, None, host)
        self.block[RUNFLAGS] = runflags

    def _give(self, word: int, array: NDArray[Any]) -> NDArray[Any]:
        self.block[word] = self.workspace.upload(word, array)
        return array

    def _give_room(self, word: int, array: NDArray[Any]) -> NDArray[Any]:
        if word != RUNFLAGS:  # a thread's scratch memory is its own stack
            self.block[word] = self.workspace.room(word, array.nbytes)
        return array

    def _give_buffers(self) -> None:
        is_textured = DIRECTORY in self.kernel.resources.buffers
        self._textures = self.workspace.textures(self.host.renderer.textures.pool) if is_textured else {}
        super()._give_buffers()

    def _give_buffer(self, buffer: Buffer, word: int) -> None:
        if buffer in (DIRECTORY, TEXELS):
            self.block[word : word + 2] = self._textures[buffer]
        else:
            super()._give_buffer(buffer, word)

    def _submit(self) -> None:
        """Threads cannot pause, so if the tape was too short they all start again."""
        block, workspace, tape = self.block, self.workspace, self.tape
        block[Word.TAPE_LENGTH], ended = tape.length, np.empty(Word.FIRST_INPUT, np.int64)
        address = self._call()
        if not self._slack:
            return
        workspace.download(ended, address)
        if ended[Word.TAPE_LENGTH] >= block[Word.TAPE_CAPACITY]:
            self._grow_tape(tape.reserve, int(ended[Word.TAPE_LENGTH]) + 2 * self._slack)
            self._submit()
            return
        workspace.download(tape.words[tape.length : ended[Word.TAPE_LENGTH]], block[Word.TAPE] + 4 * tape.length)
        tape.length = int(ended[Word.TAPE_LENGTH])
        for word, pairs in self._lists.items():
            before, block[word + 1] = block[word + 1], ended[word + 1]
            workspace.download(added := pairs[before : block[word + 1]], block[word] + 8 * before)
            added[:] = added[np.argsort(added[:, 0])]

    def _call(self) -> int:
        """The address of the block, once the kernel has finished."""
        device, stream = self.workspace.device, self.workspace.stream
        address = self.workspace.upload("block", np.frombuffer(self.block, np.int64))
        try:
            device.launch(self._code, self.block[Word.COUNT], address, stream)
            while not device.finishes_within(_POLL_SECONDS, stream):
                self.host.check_deadline()
        except BaseException:
            # Again and again, as the block itself may still be on its way there.
            while not device.finishes_within(_POLL_SECONDS, stream):
                device.upload_at_once(address + 8 * Word.FUEL, _GIVE_UP)
            raise
        return address
