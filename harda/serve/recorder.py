"""`--record`: a wearer's samples and labels, as files that `harda prepare recordings` reads."""

import itertools
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from harda.files import spreadsheet_text, usual_label_file, write_whole
from harda.serve.ordering import Samples

_PREFIX = "live-"  # of the files that are the server's own
_MOST_BYTES = 2**28  # of a file, which is well within the reader's limit


class Recorder:
    """A CSV file for each recording, in the wearer's own folder, and its labels beside it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._path: Path | None = None
        self._headings: list[str] = []
        self._labels: list[tuple[float, float, str]] = []
        self._newest, self._size = 0.0, 0

    def add(self, samples: Samples, headings: list[str]) -> None:
        rows = np.column_stack(samples)
        if not len(rows := rows[np.isfinite(rows).all(axis=1)]):
            return
        is_set_back = rows[-1, 0] < self._newest
        if not self._path or not self._path.exists() or headings != self._headings or is_set_back or self._is_full:
            self._begin(headings)
        assert self._path
        line = "%.6f" + ",%.7g" * len(headings) + "\n"
        with self._path.open("a", encoding="utf-8") as file:
            self._size += file.write(line * len(rows) % tuple(rows.ravel().tolist()))
        self._newest = rows[-1, 0]

    @property
    def _is_full(self) -> bool:
        return self._size > _MOST_BYTES

    def _begin(self, headings: list[str]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        paths = (self.folder / f"{_PREFIX}{stamp}-{number}.csv" for number in itertools.count(1))
        self._path = next(path for path in paths if not path.exists())
        self._headings, self._labels, self._size = headings, [], 0
        write_whole(self._path, spreadsheet_text(pd.DataFrame(columns=["time (s)", *headings])))

    def end(self) -> None:
        """The next samples begin a new file."""
        self._headings = []

    def label(self, start: float, end: float, label: str) -> None:
        """A later label corrects an earlier one where they overlap."""
        if not self._path:
            return
        before = [(first, min(last, start), old) for first, last, old in self._labels if first < start]
        after = [(max(first, end), last, old) for first, last, old in self._labels if last > end]
        self._labels = [*before, (start, end, label), *after]
        table = pd.DataFrame(self._labels, columns=["start", "end", "label"])
        write_whole(usual_label_file(self._path), spreadsheet_text(table))

    def erase(self) -> None:
        """Remove all that any server has recorded here, and nothing else."""
        for path in self.folder.glob(f"{_PREFIX}{'[0-9]' * 8}T{'[0-9]' * 6}Z-*.csv"):
            path.unlink()
        with suppress(OSError):
            self.folder.rmdir()
