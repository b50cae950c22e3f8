"""The files of a folder, a zip or a tar archive, one at a time and without unpacking to disk."""

import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from harda.errors import HardaError

MOST_BYTES_A_FILE = 2**31
_FOR_NAN = -(2**62)


@dataclass(frozen=True)
class Member:
    """A file whose name matched. It can be read until the next one is asked for."""

    archive: Path
    name: str
    match: re.Match[str]
    size: int
    _open: Callable[[], Any]

    def __str__(self) -> str:
        return f"{self.name} in {self.archive}"

    def read(self) -> bytes:
        with self.open() as file:
            return file.read(self.size + 1)  # an archive may unpack to more than it states

    @contextmanager
    def open(self) -> Iterator[Any]:
        """As a binary file, for what is too large to read at once."""
        with _named_damage(self.archive):
            try:
                file = self._open()
            except (RuntimeError, NotImplementedError) as error:
                cause = "has a password" if "encrypted" in str(error) else "is packed in a way that Python cannot read"
                raise HardaError(f"{self} {cause}. Unpack the archive, and pass its folder.") from error
            with file:
                yield file


def members(path: Path, pattern: str, inside: str | None = None) -> Iterator[Member]:
    """The files under `path` whose paths end in `pattern`, in any letter case. A tar archive keeps its own order.

    Where a zip holds another whose name matches `inside`, as UCI's downloads do, that one's files are listed.
    """
    ending = re.compile(f"(?:^|/)(?:{pattern})$", re.IGNORECASE)
    seen: dict[str, str] = {}
    with _named_damage(path):
        for name, size, open_file in _listing(path, inside):
            if not (match := ending.search(name)) or "__MACOSX" in name:
                continue
            if (twin := seen.setdefault(match[0].lower().lstrip("/"), name)) != name:
                raise HardaError(f"{path} holds both {twin} and {name}. Pass the folder of one copy.")
            if size > MOST_BYTES_A_FILE:
                raise HardaError(f"{name} in {path} is over the limit of {MOST_BYTES_A_FILE >> 30} GiB a file.")
            yield Member(path, name, match, size, open_file)


def _listing(path: Path, inside: str | None) -> Iterator[tuple[str, int, Callable[[], Any]]]:
    if not path.exists():
        raise HardaError(f"{path} does not exist. Pass a folder or an archive.")
    if path.is_dir():
        for file in sorted(file for file in path.rglob("*") if file.is_file()):
            yield file.relative_to(path).as_posix(), file.stat().st_size, partial(file.open, "rb")
    elif path.suffix.lower() == ".zip":
        with ExitStack() as opened:
            archive = opened.enter_context(zipfile.ZipFile(path))
            inner = (name for name in archive.namelist() if inside and re.fullmatch(inside, name, re.IGNORECASE))
            if name := next(inner, None):
                archive = opened.enter_context(zipfile.ZipFile(opened.enter_context(archive.open(name))))
            for info in sorted(archive.infolist(), key=lambda info: info.filename):
                yield info.filename, info.file_size, partial(archive.open, info)
    elif path.name.lower().endswith((".tar", ".tar.gz", ".tgz")):
        with tarfile.open(path) as tar:
            for entry in tar:
                if entry.isfile():
                    yield entry.name, entry.size, partial(tar.extractfile, entry)
            while tar.fileobj.read(2**20):  # gzip's checksum is at the very end, where tarfile never looks
                pass
    else:
        yield path.name, path.stat().st_size, partial(path.open, "rb")


@contextmanager
def _named_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, gzip.BadGzipFile, lzma.LZMAError, EOFError) as error:
        raise HardaError(f"{path} is cut off or damaged ({error}). Download or copy it again.") from error


def read_numbers(member: Member, content: bytes, columns: int, delimiter: str | None = None) -> np.ndarray:
    """A table of numbers with no header, (rows, columns) in float64. A fault names its line."""
    text = content.decode("utf-8-sig", errors="replace")
    if delimiter and (other := re.search(r"\d\"?([;\t])", text[:4096])):  # as a spreadsheet saves it again
        text = text.replace(",", ".").replace(other[1], delimiter)
    trimmed = (line.rstrip(" ,\t") for line in text.replace('"', "").splitlines())
    lines = {number: line for number, line in enumerate(trimmed, 1) if line}
    if not lines:
        raise HardaError(f"{member} is empty. Restore it from the original data set.")
    with suppress(ValueError):
        if content.translate(None, b"0123456789-Na \r\n"):
            table = np.loadtxt(lines.values(), delimiter=delimiter, ndmin=2, comments=None)
        else:  # nothing but integers and NaN, and integers parse six times as fast as floats
            whole = (line.replace("NaN", str(_FOR_NAN)) for line in lines.values())
            table = np.loadtxt(whole, np.int64, delimiter=delimiter, ndmin=2, comments=None)
            table = np.where(table == _FOR_NAN, np.nan, table)
        if table.shape[1] == columns and not np.isinf(table).any():
            return table
    faults = (f"line {n}: {fault}" for n, line in lines.items() if (fault := _fault(line, columns, delimiter)))
    raise HardaError(f"{member}, {next(faults, 'a value is no integer')}. Restore the file from the original data set.")


def _fault(line: str, columns: int, delimiter: str | None) -> str | None:
    if (found := len(line.split(delimiter))) != columns:
        return f"{found} columns where {columns} are expected"
    try:
        infinite = np.isinf(np.loadtxt([line], delimiter=delimiter, comments=None)).any()
    except ValueError as error:
        return str(error).replace("row 0, ", "").rstrip(".")
    return "a value is infinite" if infinite else None
