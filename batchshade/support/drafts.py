"""How every file is written: under another name, which is changed to its own once the file is whole."""

from __future__ import annotations

import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

from batchshade.errors import InputError

FilePath = str | os.PathLike[str]


@contextmanager
def writing_to(name: FilePath) -> Iterator[None]:
    """Whatever the system refuses in here is reported as a failure to write this file."""
    try:
        yield
    except (BrokenPipeError, InputError):
        raise
    except (OSError, ValueError) as error:  # the second is for a null in a name, or half of a surrogate pair
        raise InputError(f"cannot write '{os.fspath(name)}': {getattr(error, 'strerror', None) or error}") from None


class Draft:
    """What is written at `path` will become the file `name`. A link is followed, and a device or pipe gets a copy."""

    def __init__(self, name: FilePath, scratch: FilePath | None = None) -> None:
        self.name = os.fspath(name)
        with writing_to(name):
            self.target = os.path.realpath(name)
            self.earlier = os.stat(name) if os.path.exists(name) else None
            if os.path.isdir(self.target) or self.name.endswith(("/", os.sep)):
                raise OSError("it is a folder")
            if not self.earlier and not os.path.isdir(os.path.dirname(self.target)):
                raise OSError("there is no such folder")
            if self.earlier and not os.access(name, os.W_OK):
                raise OSError("it is read-only")
        self._descriptor = _standard_stream(self.earlier)
        self.is_stream = bool(self.earlier and (self._descriptor or not stat.S_ISREG(self.earlier.st_mode)))
        if self.is_stream:
            scratch = tempfile.gettempdir()
        elif scratch is None or os.path.islink(name):  # a file cannot be renamed to another disk
            scratch = os.path.dirname(self.target)
        self.path = os.path.join(scratch, f".batchshade-{os.urandom(6).hex()}{os.path.splitext(name)[1][:8]}")
        self.backup = f"{self.path}.earlier"

    def write(self, data: bytes) -> None:
        with writing_to(self.name), open(self.path, "wb") as file:
            file.write(data)

    def check_room(self, size: int = 1) -> None:
        """Fails as a write of this many more bytes would."""
        with writing_to(self.name), open(self.path, "ab") as file:
            end = file.tell()
            file.write(bytes(size))
            file.truncate(end)

    def finish(self, is_durable: bool) -> None:
        if is_durable:
            with open(self.path, "rb+") as file:
                os.fsync(file.fileno())  # a network disk may report that it is full only now
        if self.is_stream:
            sys.stdout.flush()
            # Opened anew, a redirected standard output would start again from its first byte.
            target = os.dup(self._descriptor) if self._descriptor else self.name
            with open(self.path, "rb") as file, open(target, "wb") as stream:
                shutil.copyfileobj(file, stream)
        elif self.earlier:
            with suppress(OSError):  # some disks have no permissions, and only root can give a file away
                os.chmod(self.path, stat.S_IMODE(self.earlier.st_mode))
                if sys.platform != "win32":
                    os.chown(self.path, self.earlier.st_uid if os.getuid() == 0 else -1, self.earlier.st_gid)

    def discard(self) -> None:
        with suppress(OSError):
            os.remove(self.path)


@contextmanager
def replacing(*names: FilePath, scratch: FilePath | None = None, is_durable: bool = True) -> Iterator[list[Draft]]:
    """A draft for each file. All are replaced if the context ends without an exception, and otherwise none is.

    Drafts are kept beside their files, or in `scratch`. Unless `is_durable`, a power cut may leave a file empty.
    """
    with drafting(names, scratch) as drafts:
        yield drafts
        for draft in sorted(drafts, key=lambda each: each.is_stream):
            with writing_to(draft.name):
                draft.finish(is_durable)
        _rename([draft for draft in drafts if not draft.is_stream])


@contextmanager
def drafting(names: Iterable[FilePath], scratch: FilePath | None = None) -> Iterator[list[Draft]]:
    """Drafts that replace nothing. Making them shows, before any long work, whether the files can be written."""
    with ExitStack() as cleanup:
        drafts, targets = [Draft(name, scratch) for name in names], set[str]()
        for draft in drafts:
            if not draft.is_stream and os.path.normcase(draft.target) in targets:
                raise InputError(f"cannot write '{draft.name}': two different things would both be written there")
            targets.add(os.path.normcase(draft.target))
            cleanup.callback(draft.discard)
            with writing_to(draft.name):
                os.close(os.open(draft.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666))
        yield drafts


def check_writable(names: Iterable[FilePath], sources: Iterable[FilePath] = ()) -> None:
    """`sources` are the files that these are made from."""
    kept = set(map(os.path.realpath, sources))
    with drafting(names) as drafts:
        for draft in drafts:
            if draft.target in kept:
                raise InputError(f"'{draft.name}' is the source: what is made from it would overwrite it")


def write_files(contents: Mapping[str, str | bytes]) -> None:
    """Files that belong together. Text is written as UTF-8."""
    with replacing(*contents) as drafts:
        for draft, data in zip(drafts, contents.values(), strict=True):
            with writing_to(draft.name):
                draft.write(data if isinstance(data, bytes) else data.encode(errors="surrogateescape"))


def _rename(drafts: Sequence[Draft]) -> None:
    """Earlier files are kept until the last is replaced, since a rename can fail: on Windows, over an open file."""
    try:
        for draft in drafts:
            with writing_to(draft.name):
                if draft.earlier and draft is not drafts[-1]:
                    try:
                        os.link(draft.target, draft.backup)
                    except OSError:  # not every disk has links
                        os.replace(draft.target, draft.backup)
                os.replace(draft.path, draft.target)
    finally:
        for draft in drafts[:-1]:
            with suppress(OSError):
                if os.path.exists(drafts[-1].path):
                    os.replace(draft.backup, draft.target) if draft.earlier else os.remove(draft.target)
                os.remove(draft.backup)


def _standard_stream(status: os.stat_result | None) -> int | None:
    """The descriptor of standard output or error, if this file is one of them."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if status and status.st_ino and os.path.samestat(status, os.fstat(descriptor)):
                return descriptor
    return None
