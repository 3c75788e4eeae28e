"""The image files that a job reads. Shaders may compute their names, so they are known only once asked for."""

from __future__ import annotations

from typing import NamedTuple

from batchshade.textures import Textures
from batchshade.textures.files import File
from batchshade.textures.images import Image
from batchshade.textures.snapshot import Square
from batchshade.textures.sources import TextureError


class Question(NamedTuple):
    """Which file has this name, or which files make up this UDIM set?"""

    name: str
    is_set: bool


def version_of(question: Question, textures: Textures) -> str:
    """Text that changes whenever the answer does."""
    if question.is_set:
        return repr(textures.members(question.name))
    try:
        file = textures.image(question.name).file
    except TextureError as error:
        return str(error)
    return repr((file.stamp[0], file.stamp[2])) if file else "an array"  # when it was modified, and its size


class Watched(Textures):
    """The same textures and cache, noting what is asked of them."""

    def __init__(self, textures: Textures) -> None:
        vars(self).update(vars(textures))
        self.asked: dict[Question, None] = {}

    def image(self, name: str) -> Image:
        self.asked[Question(name, False)] = None
        return super().image(name)

    def members(self, pattern: str) -> dict[Square, str]:
        self.asked[Question(pattern, True)] = None
        return super().members(pattern)


class Received(Textures):
    """A worker's textures: the job's arrays, and the files that the client has sent. Its own disk is never searched.

    An answer is a set's members, a file, or why there is none. A question without one is noted in `unanswered`.
    """

    def __init__(self, textures: Textures) -> None:
        vars(self).update(vars(textures))
        self.answers: dict[Question, dict[Square, str] | File | str] = {}
        self.unanswered: list[Question] = []

    def members(self, pattern: str) -> dict[Square, str]:
        answer = self._answer(Question(pattern, True))
        return answer if isinstance(answer, dict) else {}

    def _find(self, name: str) -> File:
        answer = self._answer(Question(name, False))
        if not isinstance(answer, File):
            raise TextureError(answer)
        return answer

    def _answer(self, question: Question) -> dict[Square, str] | File | str:
        if (answer := self.answers.get(question)) is None:
            self.unanswered.append(question)
            return "it has not arrived yet"
        return answer
