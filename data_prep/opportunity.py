"""OPPORTUNITY (Roggen et al. 2010, UCI data set 226): four people, six runs each, 113 body-worn channels at 30 Hz.

The domains are `subject1` to `subject4`. Windows last 0.8 s, start 0.4 s apart, take the label of their last sample,
and never span two runs or a gap. `--labels gestures`, the default, gives 17 gestures and Null, and `--labels
locomotion` gives the ways of moving. harda was tried only on an excerpt, on 901 full rows, and on simulated files of
the full size.

- The IIMT paper does not say which runs it tested on. By custom ADL4 and ADL5 are the test data, and `--train-runs` and
  `--test-runs` change that.
- Null is 83% of those test windows, so always answering Null has a weighted F1 of 0.757. Read the macro F1 too.
- Lost values are interpolated within their run. A channel that is empty in every train run is dropped. One that is
  empty in only some takes its mean in that subject's train runs, or else in all subjects'.
- A file whose hash differs from the published one is read, with a notice. The older challenge release is refused.
- With no path, 307 MB are downloaded, checked by their hash, and kept in a cache folder that `HARDA_CACHE` moves. The
  download was tested against a local server, and not against UCI's.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from harda.configs import dataset_preset
from harda.configs.schema import split_commas
from harda.data.archive import Member, members
from harda.data.recording import Part, Recording, Split
from harda.data.writing import Prepared
from harda.data_prep import opportunity_layout as layout
from harda.data_prep.download import download
from harda.data_prep.plain_numbers import read_numbers
from harda.errors import HardaError

URL = "https://archive.ics.uci.edu/static/public/226/opportunity+activity+recognition.zip"
SHA256 = "3df913b5e5a987d309596350385087737784c9d4b811389536eb3a9bcaf6f1d0"
TRAIN_RUNS = ("ADL1", "ADL2", "ADL3", "Drill")
TEST_RUNS = ("ADL4", "ADL5")
RATE_HZ = 30.0


def read(
    path: Path | None,
    labels: str = "gestures",
    train_runs: Sequence[str] | None = None,
    test_runs: Sequence[str] | None = None,
) -> Prepared:
    labels = labels.lower()
    if labels not in layout.LABELS:
        raise HardaError(f"Unknown --labels {labels!r}. Choose from {', '.join(layout.LABELS)}.")
    splits = _splits(train_runs, test_runs)
    path = path or download("opportunity", URL, SHA256)
    parts, changed = [], []
    for member in members(path, r"S(\d+)-(ADL[1-5]|Drill)\.dat"):
        if run := next((run for run in splits if run.lower() == member.match[2].lower()), None):
            name, content = f"S{member.match[1]}-{run}", member.read()
            if not hashlib.sha256(content).hexdigest().startswith(layout.HASHES.get(name, "none")):
                changed.append(name)
            parts.append(Part(_recording(member, name, content, labels), f"subject{member.match[1]}", splits[run]))
    if not any(part.split == "train" for part in parts):
        runs = ", ".join(run for run, split in splits.items() if split == "train")
        raise HardaError(
            f"{path} has no train run ({runs}) in a file like S1-ADL1.dat. Check the path and --train-runs."
        )
    parts.sort(key=lambda part: part.recording.name)

    prepared = Prepared(dataset_preset("opportunity"))
    prepared.parts = _fill_empty_channels(parts, prepared.notes)
    if labels == "gestures":
        prepared.events = tuple(name for code, name in layout.LABELS[labels][1].items() if code)
    found = {part.recording.name for part in parts}
    subjects = sorted({name.partition("-")[0] for name in found})
    if absent := [name for subject in subjects for run in splits if (name := f"{subject}-{run}") not in found]:
        prepared.notes.append(f"Runs not found: {', '.join(absent)}.")
    if changed:
        prepared.notes.append(f"Not the published files, going by their hashes: {', '.join(sorted(changed))}.")
    if not absent and not changed and labels == "gestures" and splits == _splits(None, None):
        prepared.protocol = "opportunity"
    return prepared


def _splits(train_runs: Sequence[str] | None, test_runs: Sequence[str] | None) -> dict[str, Split]:
    known = {run.lower(): run for run in TRAIN_RUNS + TEST_RUNS}
    splits: dict[str, Split] = {}
    asked: dict[Split, Sequence[str] | None] = {"train": train_runs, "test": test_runs}
    for split, runs in asked.items():
        for run in split_commas(runs or ()):
            if run.lower() not in known:
                raise HardaError(f"Unknown run {run!r}. The runs are {', '.join(sorted(known.values()))}.")
            if splits.setdefault(known[run.lower()], split) != split:
                raise HardaError(f"{run} is in both --train-runs and --test-runs. Give it to one of them.")
    for split, customary in zip(asked, (TRAIN_RUNS, TEST_RUNS), strict=True):
        if not asked[split]:
            splits = dict.fromkeys(customary, split) | splits
    return splits


def _recording(member: Member, name: str, content: bytes, labels: str) -> Recording:
    if len(content[:4096].partition(b"\n")[0].split()) == layout.CHALLENGE_COLUMNS:
        raise HardaError(
            f"{member} has {layout.CHALLENGE_COLUMNS} columns: it is from the older OPPORTUNITY challenge release. "
            f"Use the full data set, with {layout.COLUMNS} columns: {URL}"
        )
    table = read_numbers(member, content, layout.COLUMNS)
    column, classes = layout.LABELS[labels]
    codes, times_ms = table[:, column - 1], table[:, 0]
    matches = codes[:, None] == np.array(list(classes))
    for row in np.flatnonzero(~matches.any(axis=1))[:1]:
        raise HardaError(
            f"{member}, line {row + 1}: unknown label code {codes[row]:.10g} in column {column} ({labels}). "
            "Restore the file from the original data set."
        )
    for row in np.flatnonzero(np.isnan(times_ms))[:1]:
        raise HardaError(f"{member}, line {row + 1}: the time is NaN. Restore the file from the original data set.")
    gaps = np.abs(np.diff(times_ms) * RATE_HZ / 1000 - 1) > 0.5
    stretches = {int(row): times_ms[row] / 1000 for row in (0, *np.flatnonzero(gaps) + 1)}
    signal = table[:, [column - 1 for column in layout.CHANNELS]].astype(np.float32)
    clock = times_ms if (np.diff(times_ms) > 0).all() else np.arange(len(table))
    for channel in signal.T:
        lost = np.isnan(channel)
        if lost.any() and not lost.all():
            channel[lost] = np.interp(clock[lost], clock[~lost], channel[~lost])
    channels, names = tuple(layout.CHANNELS.values()), tuple(classes.values())
    return Recording(name, signal, channels, None, RATE_HZ, matches.argmax(axis=1), names, stretches)


def _fill_empty_channels(parts: list[Part], notes: list[str]) -> Iterator[Part]:
    """Drop the channels that no train run has, and give a run's other empty channels their domain's train mean."""
    names = np.array(list(layout.CHANNELS.values()))
    train = [part for part in parts if part.split == "train"]
    overall = _means(train)
    kept = ~np.isnan(overall)
    if not kept.any():
        raise HardaError("Every body-worn channel is NaN in every train run. Restore the original data set.")
    if not kept.all():
        notes.append(f"Dropped {(~kept).sum()} channels that are empty in every train run: {', '.join(names[~kept])}.")
    for part in parts:
        signal = part.recording.signal
        if (empty := np.isnan(signal[0]) & kept).any():
            own = _means([other for other in train if other.domain == part.domain])
            borrowed = np.isnan(own[empty]).sum()
            notes.append(
                f"{part.recording.name}: {empty.sum()} empty channel(s) took the train mean of {part.domain}"
                + (f" ({borrowed} that of all subjects, as it has none)" if borrowed else "")
                + f": {', '.join(names[empty])}."
            )
            signal = np.where(empty, np.where(np.isnan(own), overall, own).astype(np.float32), signal)
        recording = replace(part.recording, signal=signal[:, kept], channels=tuple(names[kept].tolist()))
        yield replace(part, recording=recording)


def _means(parts: list[Part]) -> np.ndarray:
    """Each channel's mean over the runs that have it; NaN where none has."""
    total, count = np.zeros((2, len(layout.CHANNELS)))
    for part in parts:
        sums = part.recording.signal.sum(axis=0, dtype=np.float64)
        total += np.nan_to_num(sums)
        count += ~np.isnan(sums) * len(part.recording.signal)
    return total / np.where(count, count, np.nan)
