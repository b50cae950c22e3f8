"""Writing files so that they appear whole or not at all, and never over another unasked."""

import errno
import glob
import os
import re
import secrets
import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING

from harda.errors import HardaError

if TYPE_CHECKING:
    import pandas as pd

HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_BEING_WRITTEN, _WRITTEN, _TO_REMOVE = ".harda-saving", ".harda-saved", ".remove"


class NoRoom(HardaError):
    """The disk is full. Unlike a mistake, the same command can succeed later."""


def head(path: Path, size: int = 4096) -> bytes:
    """The first bytes of a file, and none of anything else."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(size)


def is_model_file(path: Path) -> bool:
    return re.match(rb'(?s).{8}\{"__metadata__": ?\{"harda"', head(path)) is not None


def usual_label_file(path: Path) -> Path:
    """Where the labels of a recording, or of a folder of them, are found without being named."""
    return path / "labels.csv" if path.is_dir() else path.with_name(f"{path.stem}.labels.csv")


def refuse_existing(path: Path, force: bool, *inputs: str | Path | None, begins: bytes | None = None) -> None:
    """Refuse an output file that exists. Even `force` replaces no input, no model and nothing that is no plain file.

    In a folder among the `inputs`, it replaces only an earlier output: a file that `begins` as this one will.
    Likewise only a data set replaces a data set.
    """
    if not path.exists():
        return
    if path.is_dir():
        raise HardaError(f"{path} is a folder. Name a file with --out.")
    if not path.is_file():
        raise HardaError(f"{path} is a device or a pipe. Name a file with --out.")
    earlier_output = begins is not None and head(path).startswith(begins)
    for source in (Path(each) for each in inputs if each and Path(each).exists()):
        if path.samefile(source):
            raise HardaError(f"{path} is the input as well. Choose another --out.")
        if not earlier_output and source.is_dir() and _holds(source, path):
            raise HardaError(f"{path} is a file of the input {source}, and is never replaced. Choose another --out.")
    if is_model_file(path):
        raise HardaError(f"{path} is a trained model, and only a new run replaces it. Choose another --out.")
    if not earlier_output and head(path).startswith(HDF5_SIGNATURE):
        raise HardaError(f"{path} is a data set, and only `harda prepare` replaces it. Choose another --out.")
    if not force:
        raise HardaError(f"{path} already exists. Pass --force to replace it, or choose another --out.")


def _holds(folder: Path, file: Path) -> bool:
    """Whether the file lies in or under the folder, by any name: readers follow links."""
    walked = set()
    for place, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(place).resolve()) in walked:
            folders.clear()
            continue
        walked.add(real)
        if any((other := Path(place, name)).exists() and other.samefile(file) for name in names):
            return True
    return False


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block succeeds. What a killed writer left is removed."""
    scratch = path.with_name(f"{_scratch_prefix(path)}{secrets.token_hex(4)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        remove_abandoned(path)
        with scratch.open("xb") as file:
            with suppress(OSError):  # some disks have no locks, and there nothing counts as abandoned
                _lock(file)
            yield scratch
            os.fsync(file)  # or a power cut could leave an empty file in place of the old one
            if sys.platform == "win32":
                file.close()
            scratch.replace(path)
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise NoRoom(
                f"There is no room for {path}: {os.strerror(error.errno)}. Free some disk space, or write elsewhere."
            ) from error
        if error.errno and (error.filename == str(scratch) or not path.parent.is_dir()):
            cause = "a file stands where its folder should" if error.errno == errno.EEXIST else os.strerror(error.errno)
            raise HardaError(
                f"{path} could not be written: {cause}. Check its folder, and that it is not open."
            ) from error
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()


def _lock(file: IO[bytes]) -> None:
    """The system frees it when its process ends. Windows needs none, since an open file cannot be removed there."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _scratch_prefix(path: Path) -> str:
    return f".{path.name[:40]}."


def remove_abandoned(path: Path) -> None:
    """Remove the scratch files that killed writers of `path` have left."""
    for scratch in path.parent.glob(f"{glob.escape(_scratch_prefix(path))}{'[0-9a-f]' * 8}.part"):
        with suppress(OSError):
            with scratch.open("r+b") as file:
                _lock(file)
            scratch.unlink()


def write_whole(path: Path, content: str | bytes) -> None:
    with whole_file(path) as scratch:
        scratch.write_bytes(content.encode(errors="backslashreplace") if isinstance(content, str) else content)


@contextmanager
def replacing_files(folder: Path, earlier: Collection[str]) -> Iterator[Path]:
    """Yield a scratch folder whose files become the folder's, all or none. The caller holds the folder's lock.

    Files with the `earlier` names go first, then the others are replaced, and then the rest come. No system moves
    several files in one step, so renaming the scratch folder decides it, and `finish_replacing` does the rest.
    """
    scratch = folder / _BEING_WRITTEN
    finish_replacing(folder)
    try:
        scratch.mkdir()
        yield scratch
        for path in scratch.iterdir():
            with path.open("r+b") as file:
                os.fsync(file)
        for name in earlier:
            (scratch / f"{name}{_TO_REMOVE}").touch()
        scratch.rename(folder / _WRITTEN)
        finish_replacing(folder)
    finally:
        finish_replacing(folder)  # again, after Ctrl-C


def is_being_replaced(folder: Path) -> bool:
    return (folder / _WRITTEN).is_dir()


def finish_replacing(folder: Path) -> None:
    """Complete a replacement that was decided, and clear away one that was not. It may itself be interrupted."""
    if is_being_replaced(folder):
        for mark in list((folder / _WRITTEN).glob(f"*{_TO_REMOVE}")):
            (folder / mark.stem).unlink(missing_ok=True)
            mark.unlink()
        for path in sorted((folder / _WRITTEN).iterdir(), key=lambda path: not (folder / path.name).exists()):
            path.replace(folder / path.name)
        (folder / _WRITTEN).rmdir()
    shutil.rmtree(folder / _BEING_WRITTEN, ignore_errors=True)


def spreadsheet_text(table: "pd.DataFrame", header: bool = True) -> str:
    """CSV in which a name such as =A1 is not taken for a formula."""

    def as_text(cell: object) -> object:
        return re.sub(r"^(?=\s*[=+\-@])", "'", cell) if isinstance(cell, str) else cell

    names = table.select_dtypes(exclude=["number", "bool"])
    return table.assign(**{column: names[column].map(as_text) for column in names}).to_csv(
        index=False, header=header, lineterminator="\n"
    )
