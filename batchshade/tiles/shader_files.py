"""The files that a job's shaders read. They may compute the names, so these are known only once asked for."""

from __future__ import annotations

from typing import NamedTuple

from batchshade.stdlib.xml_documents import read_document
from batchshade.support.files import stamp_of
from batchshade.textures import Textures
from batchshade.textures.files import File
from batchshade.textures.images import Image
from batchshade.textures.snapshot import Square
from batchshade.textures.sources import TextureError

TEXTURE, UDIM_SET, XML_FILE = "texture", "UDIM set", "XML file"


class Question(NamedTuple):
    """Which texture has this name, which files make up this UDIM set, or what is in this XML file?"""

    name: str
    kind: str = TEXTURE


def answer_to(question: Question, textures: Textures) -> dict[Square, str] | File | bytes | str | None:
    """Text says why there is no such file, and None stands for an array."""
    try:
        if question.kind == XML_FILE:
            return read_document(question.name)
        return textures.members(question.name) if question.kind == UDIM_SET else textures.image(question.name).file
    except (TextureError, ValueError) as error:
        return str(error)


def version_of(question: Question, textures: Textures) -> str:
    """Text that changes whenever the answer does."""
    return repr(stamp_of(question.name) if question.kind == XML_FILE else answer_to(question, textures))


class Watched(Textures):
    """The same textures and cache, noting what is asked of them and the version that was first given."""

    def __init__(self, textures: Textures) -> None:
        vars(self).update(vars(textures))
        self.asked: dict[Question, str] = {}
        self._plain = textures

    def image(self, name: str) -> Image:
        self._note(Question(name, TEXTURE))
        return super().image(name)

    def members(self, pattern: str) -> dict[Square, str]:
        self._note(Question(pattern, UDIM_SET))
        return super().members(pattern)

    def read_document(self, name: str) -> bytes:
        self._note(Question(name, XML_FILE))
        return read_document(name)

    def _note(self, question: Question) -> None:
        if question not in self.asked:
            self.asked[question] = version_of(question, self._plain)


class Received(Textures):
    """A worker's textures: the job's arrays, and the files that the client has sent. Its own disk is never searched.

    An answer is a set's members, a file, XML, or why there is none. A question without one is noted in `unanswered`.
    """

    def __init__(self, textures: Textures) -> None:
        vars(self).update(vars(textures))
        self.answers: dict[Question, object] = {}
        self.unanswered: list[Question] = []

    def members(self, pattern: str) -> dict[Square, str]:
        answer = self._answer(Question(pattern, UDIM_SET))
        return answer if isinstance(answer, dict) else {}

    def _find(self, name: str) -> File:
        answer = self._answer(Question(name, TEXTURE))
        if not isinstance(answer, File):
            raise TextureError(answer)
        return answer

    def read_document(self, name: str) -> bytes:
        if not isinstance(answer := self._answer(Question(name, XML_FILE)), bytes):
            raise ValueError(answer)
        return answer

    def _answer(self, question: Question) -> object:
        if (answer := self.answers.get(question)) is None:
            self.unanswered.append(question)
            return "it has not arrived yet"
        return answer
