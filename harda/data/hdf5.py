"""Opening and reading an HDF5 file so that each way of failing gets its own diagnosis."""

import errno
import io
import os
import re
import struct
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any

import h5py
import numpy as np

from harda.errors import HardaError
from harda.files import HDF5_SIGNATURE, head, whole_file
from harda.interrupts import watching_ctrl_c

_LOCKED = re.compile("unable to lock|already open", re.IGNORECASE)


class _Forgiving(io.FileIO):
    """HDF5 crashes the process after a write has failed, as on a full disk. This keeps such writes in memory."""

    failure: OSError | None = None

    def __init__(self, path: Path) -> None:
        super().__init__(path, "w+")
        self._unwritten: list[tuple[int, bytes]] = []

    def write(self, data: Any) -> int:
        place, done, data = self.tell(), 0, memoryview(data)
        try:
            while done < len(data) and not self.failure:
                done += super().write(data[done:])
        except OSError as error:
            self.failure = error
        if self.failure:
            self._unwritten.append((place, bytes(data)))
        return len(data)

    def readinto(self, buffer: Any) -> int:
        first, buffer = self.tell(), memoryview(buffer)
        super().readinto(buffer)
        for place, data in self._unwritten:
            low, high = max(first, place), min(first + len(buffer), place + len(data))
            if low < high:
                buffer[low - first : high - first] = data[low - place : high - place]
        return len(buffer)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.failure = self.failure or error
            return 0

    def check(self) -> None:
        if self.failure:
            raise self.failure


class _CheckingHeaps(io.FileIO):
    """HDF5 keeps text in global heaps, which have no checksum, and loops for ever on an entry whose size was lost.

    This walks each heap that HDF5 asks for (its file format specification, "Global Heap"), and refuses a broken one.
    """

    def readinto(self, buffer: Any) -> int:
        first = self.tell()
        if self.read(5) == b"GCOL\x01":
            self._walk_heap(first)
        self.seek(first)
        return super().readinto(buffer) or 0

    def _walk_heap(self, first: int) -> None:
        place, end = first + 16, first + self._entry(first)[1]
        while place + 16 <= end:
            index, size = self._entry(place)
            length = 16 + -(-size // 8) * 8 if index else size  # entry 0 is the free space, with its own header
            if length < 16 or place + length > end:
                raise ValueError("a global heap is broken")
            place += length

    def _entry(self, place: int) -> tuple[int, int]:
        self.seek(place)
        return struct.unpack("<H6xQ", self.read(16).ljust(16, b"\0"))


def _is_in_hdf5(frame: FrameType | None) -> bool:
    """Ctrl-C waits there: HDF5 drops an exception that comes while it calls Python's file, and goes on without it."""
    modules = (each.f_globals.get("__name__", "") for each, _ in traceback.walk_stack(frame))
    return any(module.startswith(("h5py", __name__)) for module in modules)


@contextmanager
def writing(path: Path) -> Iterator[tuple[h5py.File, Callable[[], None]]]:
    """A new file that appears whole or not at all, and a check to call between writes, for a full disk and Ctrl-C."""
    with whole_file(path) as scratch, watching_ctrl_c(_is_in_hdf5) as deliver, _Forgiving(scratch) as raw:

        def check() -> None:
            deliver()
            raw.check()

        with h5py.File(raw, "w", libver=("v110", "v110")) as file:  # HDF5 1.10 has checksums on all its indexes
            yield file, check
        check()


@contextmanager
def reading(path: Path) -> Iterator[h5py.File]:
    """A file whose text is safe to read. It is first opened by its name, since only so does HDF5 look at locks."""
    with watching_ctrl_c(_is_in_hdf5), diagnosed(path):
        h5py.File(path).close()
        with _CheckingHeaps(path) as raw, h5py.File(raw) as file:
            yield file


@contextmanager
def diagnosed(path: Path) -> Iterator[None]:
    """Around any reading of a data set. Told that a sound file is damaged, a user would delete it."""
    try:
        yield
    except HardaError:
        raise
    except (OSError, LookupError, ValueError, TypeError, RuntimeError, OverflowError) as error:
        number = getattr(error, "errno", None)
        if number == errno.ENOLCK:
            cause = "lies on a disk that has no locks. Set HDF5_USE_FILE_LOCKING=FALSE"
        elif "h5clear" in str(error):
            cause = "is open for writing in another program. Close it there; if that program crashed, run h5clear -s"
        elif _LOCKED.search(str(error)):
            cause = "is locked, since another program has it open for writing. Close it there"
        elif number and number != errno.EINVAL:  # which a seek to a damaged address gives
            cause = f"cannot be read: {os.strerror(number)}"
        elif not head(path).startswith(HDF5_SIGNATURE):
            cause = "is no harda data set, or is damaged. Make one with `harda prepare`"
        else:
            cause = "is damaged. Copy it again, or make it again with `harda prepare --force`"
        raise HardaError(f"{path} {cause}.") from error


class StoredRows:
    """An array of a file, (rows, columns), read by slices of rows when they are asked for."""

    ndim = 2

    def __init__(self, path: Path, array: h5py.Dataset) -> None:
        self._path, self._array = path, array
        self.shape, self.dtype = array.shape, array.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> np.ndarray:
        with diagnosed(self._path):
            return self._array[rows]
