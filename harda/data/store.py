"""The data set file: each signal once, and an index of windows.

It is an HDF5 file with these parts:

- The attributes `format` and `format_version` are `harda-dataset` and 1.
- The attribute `info` is JSON with the set's `name`, `classes`, `null_class`, `backbone`, `notes`, any `events`, a
  `protocol` where it is that of a published table, and a `spec`. The spec has a window's `shape`, `channels`, `units`,
  `rate_hz`, `stride` and `modality`. Data that arrived as windows has no stride.
- `signals` has all recordings end to end, as (samples, channels), in float32, or in uint8 for images.
- `phases` has WiFi's cleaned phases, as int16 in which 32,767 is π. Its attribute `cleaning` is `line` or `ratio`.
- `stretches/` has a row for each stretch of time without a gap: its recording's `name`, its `domain` and `split`, its
  `offset` and `length` in `signals`, its start in `seconds`, and in newer files its `zone`.
- `windows/` has each window's `start` in `signals`, and its `label`, which is a place among the classes or -1.
- `ledger`, for a user's recordings, is JSON as bytes. Under `recordings` each has its `domain`, `seconds`, `windows`
  and `files`, and `skipped` names the other files.

The arrays have Fletcher checksums, and the attribute `crc32` covers `stretches`; the earliest files have neither. Up to
512 MiB of a domain's train or test data is held in memory, and more is read window by window.
"""

import json
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from harda.configs.schema import Strict, split_commas
from harda.data import hdf5
from harda.data.phase import Cleaning, with_phases
from harda.data.recording import UNLABELLED, Split, class_key, natural_order
from harda.data.windows import Windows, WindowSpec
from harda.errors import HardaError

FORMAT = "harda-dataset"
FORMAT_VERSION = 1
MOST_CLASSES = 1000
VALUES_A_BLOCK = 2**22
RADIANS_A_STEP = np.pi / 32767  # phases are stored in 16 bits
MOST_BYTES_HELD = 512 * 2**20  # a larger selection of signals stays on disk, and is read window by window


class DatasetInfo(Strict):
    name: str
    spec: WindowSpec
    classes: tuple[str, ...]
    null_class: str | None
    backbone: str
    protocol: str | None
    notes: tuple[str, ...]
    events: tuple[str, ...] = ()


def check_class_count(count: int, where: object) -> None:
    if count > MOST_CLASSES:
        raise HardaError(
            f"{where} has {count:,} different labels, over the limit of {MOST_CLASSES:,} classes. "
            "Check that they name activities, and are no times, notes or numbers of rows."
        )


def read_stretches(file: h5py.File) -> pd.DataFrame:
    columns = {key: file["stretches"][key] for key in file["stretches"]}
    return pd.DataFrame({key: (x.asstr() if x.dtype == object else x)[:] for key, x in columns.items()})


def checksum_of(table: pd.DataFrame) -> int:
    """For a table with text, which HDF5's own checksums do not cover."""
    return zlib.crc32(json.dumps(table.to_dict("list"), sort_keys=True).encode())


class _WithPhases:
    """The stored amplitudes and phases side by side, read by slices of rows."""

    ndim, dtype = 2, np.dtype(np.float32)

    def __init__(self, signals: hdf5.StoredRows, phases: hdf5.StoredRows) -> None:
        self._signals, self._phases = signals, phases
        self.shape = len(signals), 2 * signals.shape[1]

    def __getitem__(self, rows: slice) -> np.ndarray:
        return np.hstack([self._signals[rows], self._phases[rows] * np.float32(RADIANS_A_STEP)])


class Dataset:
    """A data set that `harda prepare` wrote. Windows and labels are asked for apart, and come in the same order.

    Parameters
    ----------
    path : path
        The HDF5 file.
    phase : bool
        Give WiFi's windows twice the channels: the amplitudes, and then their cleaned phases.

    Attributes
    ----------
    info : DatasetInfo
        Its `name`, its `classes`, and the `spec` of its windows.

    Examples
    --------
    >>> data = harda.Dataset("data/recordings.h5")
    >>> X, y = data.windows("anna", "train"), data.labels("anna", "train")
    """

    info: DatasetInfo

    def __init__(self, path: str | Path, *, phase: bool = False) -> None:
        self.path, self._phase = Path(path), phase
        self._spelling: tuple[str, ...] = ()
        if not self.path.is_file():
            raise HardaError(f"There is no file {self.path}. Make a data set with `harda prepare`.")
        with hdf5.reading(self.path) as file:
            self._read_index(file)
        if phase:
            if not self._cleaning:
                raise HardaError(
                    f"{self.path} holds no phase. Only WiFi captures and the published WiFi files have one; "
                    "if harda 0.1.0 made it from those, prepare it again."
                )
            self.info = self.info.model_copy(update={"spec": with_phases(self.info.spec, self._cleaning)})

    def _read_index(self, file: h5py.File) -> None:
        if "format" not in file.attrs or file.attrs["format"] != FORMAT:
            raise HardaError(f"{self.path} is no harda data set, or is damaged. Make one with `harda prepare`.")
        if (version := file.attrs["format_version"]) > FORMAT_VERSION:
            raise HardaError(f"{self.path} has format {version}, from a newer harda. Upgrade harda to open it.")
        self.info = DatasetInfo.model_validate_json(file.attrs["info"])
        self._stretches, self._checksum = read_stretches(file), file["stretches"].attrs.get("crc32")
        if self._checksum is not None and self._checksum != checksum_of(self._stretches):
            raise ValueError("the stretches have another checksum")
        self._cleaning: Cleaning | None = file["phases"].attrs["cleaning"].decode() if "phases" in file else None
        starts = file["windows/start"][:]
        stretch = np.searchsorted(self._stretches["offset"], starts, side="right") - 1
        self._index = self._stretches.loc[stretch, ["domain", "split"]].reset_index(names="stretch")
        self._index = self._index.assign(start=starts, label=file["windows/label"][:])

    @property
    def domains(self) -> list[str]:
        """The names of its people, devices or rooms."""
        return sorted(self._stretches["domain"].unique(), key=natural_order)

    def index(self, domains: str | Sequence[str], split: Split) -> pd.DataFrame:
        """A row a window, without labels: its `domain`, its `stretch` of unbroken time and its `start` in the store."""
        return self._rows(domains, split)[["domain", "stretch", "start"]]

    def times(self, domains: str | Sequence[str], split: Split) -> pd.DataFrame:
        """A row a window, for data with a rate: its `recording`, and the `seconds` in it at which the window starts."""
        assert self.info.spec.rate_hz
        rows = self._rows(domains, split)
        stretches = self._stretches.loc[rows["stretch"]].reset_index()
        within = (rows["start"].to_numpy() - stretches["offset"]) / self.info.spec.rate_hz
        return pd.DataFrame({"recording": stretches["name"], "seconds": stretches["seconds"] + within})

    @property
    def zones(self) -> dict[str, str]:
        """The time zone of each recording that has one, by the recording's name."""
        zones = zip(self._stretches["name"], self._stretches.get("zone", ()), strict=False)
        return {name: zone for name, zone in zones if zone}

    @property
    def is_of_0_2(self) -> bool:
        """Whether harda 0.2 or older prepared it. Those stored no zones, and read a few devices' files otherwise."""
        return "zone" not in self._stretches

    @property
    def ledger(self) -> dict[str, Any] | None:
        """What became of each file, row and label of a user's recordings; None for other data and earlier files."""
        with hdf5.reading(self.path) as file:
            return json.loads(file["ledger"][:].tobytes()) if "ledger" in file else None

    @property
    def has_phase(self) -> bool:
        """Whether the file holds one, asked for or not."""
        return self._cleaning is not None

    def windows(self, domains: str | Sequence[str], split: Split) -> Windows:
        """Give the windows of one domain or several.

        Parameters
        ----------
        domains : str or list of str
        split : {"train", "test"}

        Returns
        -------
        Windows
            A sequence of shape (windows, channels, time), which is cut as it is read. `numpy.asarray` cuts them all.
        """
        rows = self._rows(domains, split)
        used, which = np.unique(rows["stretch"], return_inverse=True)
        offsets, lengths = self._stretches.loc[used, ["offset", "length"]].to_numpy().T
        spec, starts, stored = self.info.spec, rows["start"].to_numpy(), self._stored("signals")
        signals = _WithPhases(stored, self._stored("phases")) if self._phase else stored
        if lengths.sum() * signals.shape[1] * signals.dtype.itemsize > MOST_BYTES_HELD:
            return Windows(signals, starts, spec.shape, which)
        held = np.empty((lengths.sum(), signals.shape[1]), signals.dtype)
        places = np.cumsum(lengths) - lengths
        for offset, length, place in zip(offsets, lengths, places, strict=True):
            held[place : place + length] = signals[offset : offset + length]
        return Windows(held, starts + (places - offsets)[which], spec.shape, which)

    def _stored(self, name: str) -> hdf5.StoredRows:
        with hdf5.diagnosed(self.path):
            file = h5py.File(self.path)
            if file["stretches"].attrs.get("crc32") != self._checksum:
                raise HardaError(f"{self.path} was replaced by other data while it was in use. Start again.")
            return hdf5.StoredRows(self.path, file[name])

    def verify(self) -> None:
        """Read every signal, so that damage anywhere in the file is found now."""
        for stored in map(self._stored, ("signals", "phases") if self.has_phase else ("signals",)):
            rows = max(VALUES_A_BLOCK // stored.shape[1], 1)
            for first in range(0, len(stored), rows):
                stored[first : first + rows]

    def recordings(self, domains: str | Sequence[str], split: Split) -> np.ndarray:
        """The name of each window's recording."""
        return self._stretches["name"].to_numpy(str)[self._rows(domains, split)["stretch"]]

    def labels(self, domains: str | Sequence[str], split: Split) -> np.ndarray:
        """Give each window's class. Several domains spell it as the first does.

        Parameters
        ----------
        domains : str or list of str
        split : {"train", "test"}

        Returns
        -------
        ndarray of shape (windows,)
            The name of the class, or "" where the window is unlabelled.
        """
        codes = self._rows(domains, split)["label"].to_numpy()
        names = self.info.classes
        if self.info.name == "recordings":  # there each domain has its own spelling, so that none can change another's
            own = self._classes_of(self._named(domains))
            spelling = {class_key(name): name for name in reversed([*self._spelling, *own])}
            names = tuple(spelling.get(class_key(name), name) for name in names)
        return np.array([*names, ""])[codes]

    def spell_like(self, classes: Iterable[str]) -> None:
        """From now on, give labels that differ from these only in letter case, such as a model's, as these."""
        self._spelling = tuple(dict.fromkeys(map(str, classes)))
        null_class = next((name for name in self._spelling if name.casefold() == "null"), None)
        if null_class and self.info.name == "recordings":
            self.info = self.info.model_copy(update={"null_class": null_class})

    def _classes_of(self, domains: Sequence[str]) -> list[str]:
        codes = (self._index.loc[self._index["domain"] == domain, "label"].unique() for domain in domains)
        return [self.info.classes[code] for own in codes for code in own if code != UNLABELLED]

    def counts(self) -> pd.DataFrame:
        """Windows by class (rows) and by domain and split (columns)."""
        columns = pd.MultiIndex.from_product([self.domains, ["train", "test"]], names=["domain", "split"])
        table = pd.crosstab(self._index["label"], [self._index["domain"], self._index["split"]])
        names = dict(enumerate(self.info.classes)) | ({UNLABELLED: "(unlabelled)"} if UNLABELLED in table.index else {})
        return table.reindex(index=list(names), columns=columns, fill_value=0).rename(index=names)

    def _rows(self, domains: str | Sequence[str], split: Split) -> pd.DataFrame:
        if split not in ("train", "test"):
            raise HardaError(f"There is no split {split!r}. Ask for 'train' or 'test'.")
        return self._index[self._index["domain"].isin(self._named(domains)) & (self._index["split"] == split)]

    def _named(self, domains: str | Sequence[str]) -> Sequence[str]:
        """Text is one domain's name, or several with commas between."""
        known = self.domains
        if isinstance(domains, str):
            domains = [domains] if domains in known or "," not in domains else split_commas(domains)
        for name in domains:
            if name not in known:
                raise HardaError(f"{self.path} has no domain {name!r}. Its domains are {', '.join(known)}.")
        return domains
