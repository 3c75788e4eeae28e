"""Launches on a device. Questions are answered and points run again exactly as on the CPU."""

from __future__ import annotations

from typing import Any

import numpy as np

from batchshade.jit.codegen.abi import Resources, Signature, Word
from batchshade.jit.codegen.gpu import RUNFLAGS, emit_threads
from batchshade.jit.codegen.target import Target
from batchshade.jit.compile.kernel import Kernel
from batchshade.jit.launch.cuda.workspace import Workspace
from batchshade.jit.launch.driver import Launch
from batchshade.lanes.graph import Function
from batchshade.runflags import Piece
from batchshade.runtime.host import Host
from batchshade.stdlib.texture.layout import DIRECTORY

_POLL_SECONDS = 0.02
_GIVE_UP = np.array([-1], np.int64)


class ThreadKernel(Kernel):
    code: Any  # what a device has made of `text`

    def __init__(self, function: Function, signature: Signature, target: Target) -> None:
        super().__init__(function, signature, 1, target)

    def emit(self) -> tuple[str, Resources]:
        return emit_threads(self.function, self.signature, self.target)


class DeviceLaunch(Launch):
    """The tape and the lists are written on the device, and copied to the host's own after each launch."""

    kernel: ThreadKernel

    def __init__(
        self, kernel: ThreadKernel, block: Any, piece: Piece, host: Host, workspace: Workspace, runflags: int
    ) -> None:
        super().__init__(kernel, block, piece, host, None)
        self.workspace, block[RUNFLAGS] = workspace, runflags
        self._lists = {Word.JOURNALS: self.journals, Word.QUESTIONS: self.questions}
        for word, pairs in self._lists.items():
            block[word] = workspace.room(word, pairs.nbytes) if pairs.size else 0

    def _run(self, piece: Piece) -> None:
        block, workspace, tape = self.block, self.workspace, self.tape
        block[Word.START], block[Word.COUNT] = piece.start, piece.count
        block[Word.INDICES] = 0 if piece.indices is None else workspace.upload(Word.INDICES, piece.indices)
        self._send_buffers()
        if not self.slack:
            self._call()
            return
        ended = self._call_with_room()
        workspace.download(tape.words[tape.length : ended[Word.TAPE_LENGTH]], block[Word.TAPE] + 4 * tape.length)
        tape.length = int(ended[Word.TAPE_LENGTH])
        for word, pairs in self._lists.items():
            before, block[word + 1] = block[word + 1], ended[word + 1]
            workspace.download(added := pairs[before : block[word + 1]], block[word] + 8 * before)
            added[:] = added[np.argsort(added[:, 0])]

    def _send_buffers(self) -> None:
        buffers, workspace = self.kernel.resources.buffers, self.workspace
        textures = workspace.textures(self.host.renderer.textures.pool) if DIRECTORY in buffers else {}
        for buffer, word in buffers.items():
            if buffer in textures:
                self.block[word : word + 2] = textures[buffer]
            else:
                words = self._words(buffer)
                self.block[word : word + 2] = workspace.upload(("buffer", word), words), len(words)

    def _call_with_room(self) -> Any:
        """The block as it ended. Threads cannot pause, so if the tape was too short they all start again."""
        block, tape, ended = self.block, self.tape, np.empty(Word.FIRST_INPUT, np.int64)
        while True:
            block[Word.TAPE] = self.workspace.room(Word.TAPE, tape.words.nbytes)
            block[Word.TAPE_LENGTH], block[Word.TAPE_CAPACITY] = tape.length, len(tape.words) - self.slack
            self.workspace.download(ended, self._call())
            if ended[Word.TAPE_LENGTH] < block[Word.TAPE_CAPACITY]:
                return ended
            tape.reserve(int(ended[Word.TAPE_LENGTH]) + 2 * self.slack)

    def _call(self) -> int:
        """The address of the block, once the kernel has finished."""
        device, stream = self.workspace.device, self.workspace.stream
        address = self.workspace.upload("block", np.frombuffer(self.block, np.int64))
        try:
            device.launch(self.kernel.code, self.block[Word.COUNT], address, stream)
            while not device.finishes_within(_POLL_SECONDS, stream):
                self.host.check_deadline()
        except BaseException:
            # Again and again, as the block itself may still be on its way there.
            while not device.finishes_within(_POLL_SECONDS, stream):
                device.upload_at_once(address + 8 * Word.FUEL, _GIVE_UP)
            raise
        return address
