"""WiFi channel state of seven activities (Yousefi et al. 2017; github.com/ermongroup/Wifi_Activity_Recognition).

Users report that the link to its `Dataset.tar.gz` is dead, so pass a local copy. harda was tried on its authors' pilot
recordings, which need `--by person`, and on simulated files. The domains are `room-a` and `room-b`. According to a
co-author in that repository, the files named with `siamak` or `sankalp` are from Room A.

- harda keeps the 90 amplitudes in dB and their phases, at the files' own rate. Windows last 1 s and start 0.2 s apart.
  The last 30% of each activity's recordings are test data.
- A window takes an activity if more than 60% of its rows have it. The other windows are dropped, in the target too, as
  the published protocol does. That uses the target's labels once.
- An input and its annotation may differ by up to five rows. Otherwise the input is left out and named.
- The IIMT paper's network is `--backbone wifi-small --recipe paper`. The shape of its input is not published.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harda.configs import dataset_preset
from harda.data.archive import Member, members
from harda.data.phase import cleaned_phases, phase_names
from harda.data.recording import UNLABELLED, Part, Recording, Split, natural_order
from harda.data.splits import TRAIN_SHARE
from harda.data.threads import in_threads
from harda.data.writing import Prepared
from harda.data_prep.plain_numbers import read_numbers
from harda.errors import HardaError

CLASSES = ("bed", "fall", "walk", "pickup", "run", "sitdown", "standup")
CHANNELS = tuple(f"antenna{antenna}_subcarrier{carrier}" for antenna in (1, 2, 3) for carrier in range(1, 31))
WITH_PHASES = CHANNELS + phase_names(CHANNELS, "line")
UNITS = ("dB",) * len(CHANNELS) + ("rad",) * len(CHANNELS)
RATE_TOLERANCE = 0.25  # lost packets make a file look slower than the others
GAP_SECONDS = 0.25  # a shorter loss is passed over, as the authors do
MOST_ROWS_OFF = 5  # between an input and its annotation: a tenth of a window at 50 Hz
COLUMNS = 181  # time, 90 amplitudes in dB, 90 phases
ROOM_A_PEOPLE = ("siamak", "sankalp")  # from a co-author, in that repository's 20th issue
PILOT_DATE = "161208"
PUBLISHED_FILES = {"room-a": 140, "room-b": 417}

_ROWS_A_BLOCK = 1024  # which stay in the cache
_ACTIVITY = f"(?P<activity>{'|'.join(CLASSES)})"
_NAMED = re.compile(rf"(?:(?P<date>\d{{6}})_)?(?P<key>(?P<person>[a-z]+)_{_ACTIVITY}_\d+)")
_DATED = re.compile(rf"(?P<key>{_ACTIVITY}_(?P<date>\d{{6}})_\d+_\d+)(?P<person>)")
_FILES = r"(input|annotation)_([^/]+?)(?:\.dat)?\.csv"


@dataclass(frozen=True)
class _Input:
    key: str  # what its name shares with its annotation's
    activity: str
    person: str
    date: str


def read(path: Path | None, by: str = "room") -> Prepared:
    if path is None:
        raise HardaError(
            "The WiFi set has no working download (see github.com/ermongroup/Wifi_Activity_Recognition). "
            "Pass your copy: harda prepare wifi Dataset.tar.gz"
        )
    if by not in ("room", "person"):
        raise HardaError(f"Unknown --by {by!r} for the WiFi set. Choose room or person.")
    prepared = Prepared(dataset_preset("wifi"))
    prepared.parts = _parts(path, by, prepared)
    return prepared


def _parts(path: Path, by: str, prepared: Prepared) -> Iterator[Part]:
    # A tar archive can only be read in its own order, so the small annotations come first, in a pass of their own.
    inputs, annotations = _survey(path, prepared.notes)
    places = _places(path, inputs, by)
    counts: dict[str, int] = defaultdict(int)
    rate_hz = 0.0
    for name, found in list(inputs.items()):
        if found.key not in annotations:
            prepared.notes.append(f"Left out {name}: there is no annotation_{inputs.pop(name).key}.csv.")
    contents = ((member, member.read()) for member in members(path, _FILES) if member.name in inputs)
    for member, seconds, signal in in_threads(_parsed, contents):
        labels = annotations[inputs[member.name].key]
        lengths = f"it has {len(signal)} rows and its annotation {len(labels)}"
        if abs(len(signal) - len(labels)) > MOST_ROWS_OFF:
            prepared.notes.append(f"Left out {member.name}: {lengths}.")
            continue
        if len(signal) != len(labels):
            prepared.notes.append(f"Kept {member.name}, though {lengths}. They are taken to begin together.")
            labels = np.r_[labels, np.full(MOST_ROWS_OFF, UNLABELLED, labels.dtype)][: len(signal)]
        for row in np.flatnonzero(np.isnan(seconds))[:1]:
            raise HardaError(f"{member}, row {row + 1}: the time is NaN. Restore the file from the original data set.")
        own_hz = _rate_hz(seconds)
        rate_hz = rate_hz or own_hz
        if not own_hz or abs(own_hz / rate_hz - 1) > RATE_TOLERANCE:
            raise HardaError(
                f"The times in {member} give {own_hz:g} Hz, and the files before it {rate_hz:g} Hz. "
                "Remove it, or prepare each rate by itself."
            )
        firsts = (0, *np.flatnonzero(np.abs(np.diff(seconds)) > GAP_SECONDS) + 1)
        stretches = {int(row): seconds[row] for row in firsts}
        domain, split = places[member.name]
        counts[domain] += 1
        recording = Recording(member.name, signal, WITH_PHASES, UNITS, rate_hz, labels, CLASSES, stretches)
        yield Part(recording, domain, split)
    if not counts:
        raise HardaError(f"{path} has no input file with a matching annotation. {' '.join(prepared.notes[:1])}")
    if counts == PUBLISHED_FILES:
        prepared.protocol = "wifi"


def _parsed(file: tuple[Member, bytes]) -> tuple[Member, np.ndarray, np.ndarray]:
    """With its times in seconds, and its signal."""
    table = read_numbers(*file, COLUMNS, ",")
    blocks = np.split(table, range(_ROWS_A_BLOCK, len(table), _ROWS_A_BLOCK))
    return file[0], table[:, 0].copy(), np.vstack(list(map(_signal, blocks)))


def _signal(table: np.ndarray) -> np.ndarray:
    """The authors took a line out of each antenna's phases, but in a way that leaves them a random offset."""
    decibels, phases = np.hsplit(table[:, 1:].astype(np.float32, order="C"), 2)
    sizes = np.exp((decibels - decibels.max(axis=1, keepdims=True)) * np.float32(np.log(10) / 20))
    phases = np.nan_to_num(phases)
    csi = sizes * (np.cos(phases) + 1j * np.sin(phases))
    return np.hstack([decibels, cleaned_phases(csi, CHANNELS, "line", phases)])


def _survey(path: Path, notes: list[str]) -> tuple[dict[str, _Input], dict[str, np.ndarray]]:
    inputs: dict[str, _Input] = {}
    annotations = {}
    for member in members(path, _FILES):
        stem = member.match[2].lower()
        if not (name := _NAMED.fullmatch(stem) or _DATED.fullmatch(stem)):
            notes.append(f"Left out {member.name}: its name has neither of the published forms.")
        elif member.match[1].lower() == "annotation":
            annotations[name["key"]] = _labels(member)
        elif twin := next((other for other, found in inputs.items() if found.key == name["key"]), None):
            raise HardaError(f"{twin} and {member} would share annotation_{name['key']}.csv. Prepare them apart.")
        else:
            inputs[member.name] = _Input(name["key"], name["activity"], name["person"], name["date"])
    return inputs, annotations


def _places(path: Path, inputs: dict[str, _Input], by: str) -> dict[str, tuple[str, Split]]:
    """Each file's domain and split: the last 30% of a domain's recordings of each activity are test data."""
    groups = defaultdict(list)
    for name, found in sorted(inputs.items(), key=lambda item: natural_order(item[1].key)):
        if by == "person" and not found.person:
            raise HardaError(f"{name} in {path} names no person. Use --by room, or pass only the files that do.")
        if by == "room" and found.person and (found.date == PILOT_DATE or found.person not in ROOM_A_PEOPLE):
            raise HardaError(f"{name} in {path} is from the pilot, which has people but no rooms. Pass --by person.")
        domain = found.person if by == "person" else "room-a" if found.person else "room-b"
        groups[domain, found.activity].append(name)
    return {
        name: (domain, "train" if place < round(TRAIN_SHARE * len(names)) else "test")
        for (domain, _), names in groups.items()
        for place, name in enumerate(names)
    }


def _labels(member: Member) -> np.ndarray:
    codes = {name: code for code, name in enumerate(CLASSES)} | {"noactivity": UNLABELLED}
    words = [line.strip(' \t",;') for line in member.read().decode("utf-8-sig", errors="replace").lower().splitlines()]
    for word in sorted(set(words) - codes.keys() - {""}, key=words.index)[:1]:
        raise HardaError(
            f"{member}, line {words.index(word) + 1}: unknown label {word[:40]!r}. "
            f"The labels are {', '.join(CLASSES)} and NoActivity."
        )
    return np.array([codes[word] for word in words if word], np.int8)


def _rate_hz(seconds: np.ndarray) -> float:
    """The rate that packets were sent at, though some were lost; 0 where the times do not rise."""
    steps = np.diff(seconds)
    if not len(steps) or not (mean := steps.mean()) > 0:
        return 0.0
    usual = np.median(steps)  # no guide where times are printed too coarsely to show one step
    return float(f"{1 / (usual if abs(usual / mean - 1) < RATE_TOLERANCE else mean):.2g}")
