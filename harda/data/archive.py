"""Files on disk or inside an archive, gzipped or not, which are read without unpacking them to disk."""

import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, Any, TextIO

import chardet

from harda.data.recording import natural_order
from harda.errors import HardaError

MOST_BYTES = 16 * 2**30  # of one of a user's files, unpacked
MOST_BYTES_A_MEMBER = 2**31  # of a published data set's, which is read at once
_TEXT_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_BYTES_TO_JUDGE = 2**22
_GZIP = b"\x1f\x8b"
_UTF8_FLAG = 0x800
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, gzip.BadGzipFile, lzma.LZMAError, EOFError)


@dataclass(frozen=True)
class File:
    """A file or a folder."""

    path: Path  # as it is shown: a zip's member lies under the zip, as in walk.zip/Gyroscope.csv
    archive: "File | None" = None  # the zip that it lies in
    member: str = ""  # its name in the archive; a folder's ends in a slash

    def __str__(self) -> str:
        return str(self.path)

    @property
    def stem(self) -> str:
        return self._unpacked_path.stem

    @property
    def suffix(self) -> str:
        """In lower case, and of what is inside: .csv, for walk.CSV.gz."""
        return self._unpacked_path.suffix.lower()

    @property
    def _unpacked_path(self) -> Path:
        return self.path.with_suffix("") if self.path.suffix.lower() == ".gz" else self.path

    @property
    def size(self) -> int:
        return self.archive.zip().getinfo(self.member).file_size if self.archive else self.path.stat().st_size

    @property
    def is_folder(self) -> bool:
        """A zip counts as one, unless it lies in another."""
        if self.archive:
            return self.member.endswith("/")
        return self.path.is_dir() or (self.path.suffix.lower() == ".zip" and self.path.is_file())

    def children(self) -> list["File"]:
        """What a folder holds, in natural order, without hidden files."""
        if not self.archive and self.path.is_dir():
            found = list(map(File, self.path.iterdir()))
        else:
            archive = self.archive or self
            inside = (name[len(self.member) :] for name in archive.zip().namelist() if name.startswith(self.member))
            names = {"".join(name.partition("/")[:2]) for name in inside}
            found = [File(self.path / name, archive, self.member + name) for name in names if name.strip("/.")]
        shown = (file for file in found if not file.path.name.startswith((".", "~$", "__MACOSX")))
        return sorted(shown, key=lambda file: natural_order(file.path.name))

    def beside(self, name: str) -> "File | None":
        """The file of this name in the same folder, if there is one."""
        other = File(self.path.parent / name, self.archive, self.member.removesuffix(self.path.name) + name)
        try:
            return other if other.size else None
        except (KeyError, OSError):
            return None

    def inside(self, name: str) -> "File":
        """A member of this file, which is a zip by any name."""
        return File(self.path / name.lstrip("/"), self, name)

    def zip(self) -> zipfile.ZipFile:
        on_disk = self
        while on_disk.archive:
            on_disk = on_disk.archive
        status = on_disk.path.stat()
        with _damage_named(self):
            return _open_zip(self, on_disk.path.absolute(), status.st_mtime_ns, status.st_size)

    def open_stored(self) -> IO[bytes]:
        """Its bytes as they are stored, even if that is gzipped."""
        if not self.archive:
            return self.path.open("rb")
        try:
            return self.archive.zip().open(self.member)
        except RuntimeError as error:
            cause = "has a password" if "encrypted" in str(error) else "is packed in a way that Python cannot read"
            raise HardaError(f"{self} {cause}. Unpack the archive, and pass its folder.") from error

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        if self.size > MOST_BYTES:
            raise HardaError(f"{self} is over the limit of {MOST_BYTES >> 30} GiB a file. Split it into several.")
        with _damage_named(self), self.open_stored() as stored, _gunzipped(stored) as content:
            yield content

    def head(self, size: int) -> bytes:
        with self.open() as content:
            return content.read(size)

    def read(self, most_bytes: int, what: str) -> bytes:
        """All of a file that must be small."""
        if self.size > most_bytes or len(whole := self.head(most_bytes + 1)) > most_bytes:
            raise HardaError(f"{self} is over the limit of {most_bytes >> 20} MiB for {what}.")
        return whole

    def encoding(self) -> str:
        if not (encoding := _encoding(self.head(_BYTES_TO_JUDGE), _TEXT_ENCODINGS)):
            raise HardaError(f"{self} is no text, and no binary file that harda knows. Export it as CSV.")
        return encoding

    @contextmanager
    def text(self, encoding: str | None = None) -> Iterator[TextIO]:
        encoding = encoding or self.encoding()
        try:
            with self.open() as content:
                yield io.TextIOWrapper(content, encoding)
        except UnicodeError as error:
            raise HardaError(f"{self} is not all text in {encoding}. Pass --encoding, such as cp1252.") from error


def _encoding(content: bytes, candidates: Sequence[str]) -> str | None:
    found = chardet.detect(content, max_bytes=_BYTES_TO_JUDGE, include_encodings=candidates, no_match_encoding=None)
    return found["encoding"]


def _gunzipped(stored: Any) -> AbstractContextManager[Any]:
    return gzip.open(stored) if stored.peek(2).startswith(_GZIP) else nullcontext(stored)


@lru_cache(maxsize=4)
def _open_zip(file: File, *_version: object) -> zipfile.ZipFile:
    """One zip may have thousands of members, and one folder thousands of zips: only the latest stay open.

    By the standard, names with no flag are cp437. macOS writes UTF-8 with no flag.
    """
    source: Any = file.open_stored() if file.archive else file.path
    if file.path.suffix.lower() == ".gz":
        source = io.BytesIO(file.read(MOST_BYTES_A_MEMBER, "a gzipped zip"))
    archive = zipfile.ZipFile(source)
    names = "".join(f"{each.filename}\n" for each in archive.infolist() if not each.flag_bits & _UTF8_FLAG)
    if names.isascii():
        return archive
    archive.close()
    return zipfile.ZipFile(source, metadata_encoding=_encoding(names.encode("cp437"), ("utf-8", "cp437")))


@contextmanager
def _damage_named(file: object) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise HardaError(f"{file} is cut off or damaged ({error}). Download or copy it again.") from error


@dataclass(frozen=True)
class Member:
    """A published data set's file, whose name matched. It can be read until the next one is asked for."""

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
        with _damage_named(self.archive), self._open() as file:
            yield file


def members(path: Path, pattern: str, inside: str | None = None) -> Iterator[Member]:
    """The files under `path` whose paths end in `pattern`, in any letter case. A tar archive keeps its own order.

    Where a zip holds another whose name matches `inside`, as UCI's downloads do, that one's files are listed.
    """
    if not path.exists():
        raise HardaError(f"{path} does not exist. Pass a folder or an archive.")
    ending = re.compile(f"(?:^|/)(?:{pattern})$", re.IGNORECASE)
    is_tar = path.is_file() and path.name.lower().endswith((".tar", ".tar.gz", ".tgz"))
    files = ((name, file.size, file.open_stored) for name, file in _every_file(File(path), inside))
    seen: dict[str, str] = {}
    for name, size, open_file in _in_one_pass(path) if is_tar else files:
        if not (match := ending.search(name)) or "__MACOSX" in name:
            continue
        if (twin := seen.setdefault(match[0].lower().lstrip("/"), name)) != name:
            raise HardaError(f"{path} holds both {twin} and {name}. Pass the folder of one copy.")
        if size > MOST_BYTES_A_MEMBER:
            raise HardaError(f"{name} in {path} is over the limit of {MOST_BYTES_A_MEMBER >> 30} GiB a file.")
        yield Member(path, name, match, size, open_file)


def _every_file(top: File, inside: str | None) -> Iterator[tuple[str, File]]:
    if top.path.is_dir():
        for path in sorted(path for path in top.path.rglob("*") if path.is_file()):
            yield path.relative_to(top.path).as_posix(), File(path)
    elif top.is_folder:
        inner = (name for name in top.zip().namelist() if inside and re.fullmatch(inside, name, re.IGNORECASE))
        archive = next(map(top.inside, inner), top)
        for name in sorted(archive.zip().namelist()):
            yield name, archive.inside(name)
    else:
        yield top.path.name, top


def _in_one_pass(path: Path) -> Iterator[tuple[str, int, Callable[[], Any]]]:
    """A tar archive has no index, and going back in a packed one means unpacking it again."""
    with _damage_named(path), tarfile.open(path) as tar:
        for entry in tar:
            if entry.isfile():
                yield entry.name, entry.size, partial(tar.extractfile, entry)
        while tar.fileobj.read(2**20):  # gzip's checksum is at the very end, where tarfile never looks
            pass
