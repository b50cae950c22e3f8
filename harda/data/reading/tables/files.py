"""A file or a folder, on disk or inside a zip, gzipped or not."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, Self, TextIO

import charset_normalizer

from harda.data.reading.options import MOST_BYTES
from harda.data.recording import natural_order
from harda.errors import HardaError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BYTES_TO_JUDGE = 2**22
_NOT_ASCII = bytes(range(128, 256))
_DAMAGE = (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError)


def _zip(path: Path) -> zipfile.ZipFile:
    status = path.stat()
    return _open_zip(path.absolute(), status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=2)
def _open_zip(path: Path, *_version: int) -> zipfile.ZipFile:
    """One zip may have thousands of members, and one folder thousands of zips: only the latest stay open."""
    return zipfile.ZipFile(path)


@dataclass(frozen=True)
class File:
    path: Path  # as it is shown: a zip's member lies under the zip, as in walk.zip/Gyroscope.csv
    archive: Path | None = None  # the zip that it lies in
    member: str = ""  # its name in the archive; a folder's ends in a slash

    def __str__(self) -> str:
        return str(self.path)

    @property
    def is_gzipped(self) -> bool:
        return self.path.suffix.lower() == ".gz"

    @property
    def stem(self) -> str:
        return Path(self.path.stem).stem if self.is_gzipped else self.path.stem

    @property
    def suffix(self) -> str:
        """In lower case, and of what is inside: .csv, for walk.CSV.gz."""
        return (Path(self.path.stem) if self.is_gzipped else self.path).suffix.lower()

    @property
    def size(self) -> int:
        return _zip(self.archive).getinfo(self.member).file_size if self.archive else self.path.stat().st_size

    @property
    def is_folder(self) -> bool:
        """A zip counts as one, unless it lies in another."""
        if self.archive:
            return self.member.endswith("/")
        return self.path.is_dir() or (self.path.suffix.lower() == ".zip" and self.path.is_file())

    def children(self) -> list[Self]:
        """What a folder holds, in natural order, without hidden files."""
        if not self.archive and self.path.is_dir():
            found = [replace(self, path=path) for path in self.path.iterdir()]
        else:
            with self._damage_named():
                members = _zip(archive := self.archive or self.path).namelist()
            inside = (name.removeprefix(self.member) for name in members if name.startswith(self.member))
            names = {"".join(name.partition("/")[:2]) for name in inside}
            found = [
                replace(self, path=self.path / name, archive=archive, member=self.member + name)
                for name in names
                if name.strip("/.")
            ]
        shown = (file for file in found if not file.path.name.startswith((".", "~$", "__MACOSX")))
        return sorted(shown, key=lambda file: natural_order(file.path.name))

    def beside(self, name: str) -> Self | None:
        """The file of this name in the same folder, if there is one."""
        other = replace(self, path=self.path.parent / name, member=self.member.removesuffix(self.path.name) + name)
        try:
            return other if other.size else None
        except (KeyError, OSError):
            return None

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        if self.size > MOST_BYTES:
            raise HardaError(f"{self} is over the limit of {MOST_BYTES >> 30} GiB a file. Split it into several.")
        with self._damage_named(), ExitStack() as stack:
            try:
                content: Any = stack.enter_context(
                    _zip(self.archive).open(self.member) if self.archive else self.path.open("rb")
                )
            except RuntimeError as error:
                raise HardaError(f"{self} cannot be unpacked ({error}). Unpack the zip first.") from error
            if self.is_gzipped:
                content = stack.enter_context(gzip.open(content))
            yield content

    def read(self, most_bytes: int, what: str) -> bytes:
        """All of a file that must be small."""
        with self.open() as content:
            whole = content.read(most_bytes + 1) if self.size <= most_bytes else None
        if whole is None or len(whole) > most_bytes:
            raise HardaError(f"{self} is over the limit of {most_bytes >> 20} MiB for {what}.")
        return whole

    def encoding(self) -> str:
        with self.open() as content:
            sample = content.read(_BYTES_TO_JUDGE)
        if len(sample) == _BYTES_TO_JUDGE:
            sample = sample.rstrip(_NOT_ASCII)  # so that it does not end in half a character
        if not (best := charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1).best()):
            raise HardaError(f"{self} is not text in UTF-8, UTF-16 or cp1252. Save it as CSV, or pass --encoding.")
        return best.encoding

    @contextmanager
    def text(self, encoding: str | None = None) -> Iterator[TextIO]:
        encoding = encoding or self.encoding()
        try:
            with self.open() as content:
                yield io.TextIOWrapper(content, encoding)
        except UnicodeError as error:
            raise HardaError(f"{self} is not all text in {encoding}. Pass --encoding, such as cp1252.") from error

    @contextmanager
    def _damage_named(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            raise HardaError(f"{self} is damaged or cut off ({error}). Copy or export it again.") from error
