"""A user's own recordings: a folder with a subfolder for each domain."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from harda.configs import check
from harda.configs.schema import DatasetPreset, Seconds, Strict
from harda.data.diagnosis import gravity_unit, motion_level, sample_of
from harda.data.reading.labels import Classes, read_intervals
from harda.data.reading.layout import Entry, find_recordings, visible
from harda.data.reading.options import ReadOptions
from harda.data.reading.reader import offered_channels, read_entry, read_streams
from harda.data.recording import UNLABELLED, Part, Recording
from harda.data.sensors import UNITS, split_channel, triads
from harda.data.splits import TRAIN_SHARE, split_in_blocks
from harda.data.store import Prepared
from harda.errors import HardaError

USUAL_RATE_HZ = 50.0
MOST_SAMPLES_A_WINDOW = 100_000
_FEWEST_TO_HOLD_OUT = 3
# Readings that no body gives in g or rad/s, and how many times another domain's they must be to prove another unit.
_BEYOND_A_BODY = {"acc": (4.0, 4.0), "linear_acc": (5.0, 5.0), "gravity": (4.0, 4.0), "gyro": (20.0, 12.0)}


class FolderOptions(Strict):
    window: Seconds = 2.0
    stride: Seconds | None = None  # half the window
    labels: Literal["auto", "column", "intervals", "folder", "file", "none"] = "auto"
    split: Literal["auto", "recordings", "blocks"] = "auto"
    test: str | None = None  # a pattern for the paths of the test recordings, in place of `split`


@dataclass
class _Found:
    """A recording before it is read."""

    domain: str
    entry: Entry
    place: Path  # within its domain
    options: ReadOptions
    label: str | None = None  # from its folder's or its own name
    classes: tuple[str, ...] = ()  # those at the top of its label column, or in its label file

    @property
    def series(self) -> str:
        """Its name without the count or the date: walk, for walk_02.csv or walk.2.csv."""
        return re.sub(r"[\W_]*\d[\W\d_]*$|^\d[\W\d_]*", "", (self.entry.name or self.place.name).partition(".")[0])


def read(path: Path | None, **options: Any) -> Prepared:
    """The options are the fields of `FolderOptions` and `ReadOptions`. A key of `units` may be "domain:sensor"."""
    if path is None or not path.is_dir():
        raise HardaError(
            f"{path or 'Name'} must be a folder with a subfolder for each domain: prepare recordings FOLDER"
        )
    own = check(
        FolderOptions, {key: options.pop(key) for key in FolderOptions.model_fields if key in options}, "Options"
    )
    notes: list[str] = []
    found = _find(path, options, own, notes)
    channels, rate_hz = _common_ground(found, notes)
    stride = own.stride or own.window / 2
    if not 2 <= own.window * rate_hz <= MOST_SAMPLES_A_WINDOW or stride * rate_hz < 0.5:
        raise HardaError(
            f"At {rate_hz:g} Hz, a window must have 2 to {MOST_SAMPLES_A_WINDOW:,} samples and the stride at least 1. "
            "Change --window, --stride or --rate."
        )
    _label_by_names(found, own.labels, notes)
    is_csi = all("subcarrier" in channel for channel in channels)
    modality = "csi" if is_csi else "imu" if any(split_channel(channel)[0] for channel in channels) else None
    values = {"modality": modality, "window_seconds": own.window, "stride_seconds": stride}
    preset = DatasetPreset.model_validate(values | {"label": 0.5})
    for each in found:
        each.options = each.options.model_copy(update={"channels": channels, "rate": rate_hz})
    return Prepared(
        preset, _parts(found, own, round(own.window * rate_hz), max(round(stride * rate_hz), 1), notes), notes
    )


def _find(folder: Path, options: dict[str, Any], own: FolderOptions, notes: list[str]) -> list[_Found]:
    domains, found, skipped = [path for path in visible(folder) if path.is_dir()], [], list[str]()
    units: Mapping[str, str] = options.pop("units", {})
    for key in (key for key in units if ":" in key and key.rpartition(":")[0] not in [each.name for each in domains]):
        raise HardaError(f"--units names {key!r}, but {folder} has the domains {', '.join(d.name for d in domains)}.")
    if own.labels in ("intervals", "folder", "file", "none"):
        options = options | {"label_column": "none"}
    for domain in domains:
        its_units = {
            key.removeprefix(f"{domain.name}:"): units[key] for key in sorted(units, key=lambda key: ":" in key)
        }
        settings = check(
            ReadOptions, options | {"units": {k: v for k, v in its_units.items() if ":" not in k}}, "Options"
        )
        for entry in find_recordings(domain, settings, skipped):
            if own.labels not in ("auto", "intervals"):
                entry.label_file = None
            found.append(_Found(domain.name, entry, entry.path.relative_to(domain), settings))
    if not found:
        raise HardaError(f"{folder} has no recordings in subfolders. Give each person, device or room a subfolder.")
    skipped += [f"{path} (in no domain's folder)" for path in visible(folder) if path.is_file()]
    notes += [f"Skipped {each}." for each in skipped]
    return found


def _common_ground(found: list[_Found], notes: list[str]) -> tuple[tuple[str, ...], float]:
    """The channels that every recording has, and a rate that every one can give; from the top of each file."""
    offers, rates = [], []
    for each in found:
        streams = read_streams(each.entry, each.options, only_head=True)
        offers.append(offered_channels([name for stream in streams for name in stream.values]))
        in_file = read_intervals(each.entry.label_file, each.options).labels if each.entry.label_file else []
        each.classes = (*in_file, *(name for stream in streams for name in stream.classes))
        rates.append(max(stream.rate_hz or np.inf for stream in streams))
    options = found[0].options
    channels = options.channels or tuple(name for name in offers[0] if all(name in offer for offer in offers))
    if not channels:
        other = next(place for place, offer in enumerate(offers) if set(offer) != set(offers[0]))
        both = "; ".join(f"{found[i].entry.path} has {', '.join(offers[i][:9])}" for i in (0, other))
        raise HardaError(f"The recordings have no channel in common: {both}. Name the columns with --columns.")
    if left_out := [name for name in dict.fromkeys(name for offer in offers for name in offer) if name not in channels]:
        lacking = next((each for each, offer in zip(found, offers, strict=True) if left_out[0] not in offer), None)
        reason = f", as {lacking.entry.path} lacks {left_out[0]}" if lacking and not options.channels else ""
        notes.append(f"Left out the channels {', '.join(left_out)}{reason} (--channels).")
    rate_hz = options.rate or (USUAL_RATE_HZ if min(rates) > 0.95 * USUAL_RATE_HZ else round(2 * min(rates)) / 2)
    if not options.rate:
        notes.append(f"Resampled to {rate_hz:g} Hz; the slowest recording has {min(rates):.4g} Hz (--rate).")
    return channels, rate_hz


def _label_by_names(found: list[_Found], mode: str, notes: list[str]) -> None:
    """Names are labels only where they tell a domain's recordings apart, or are another domain's classes."""
    if mode not in ("auto", "folder", "file"):
        return
    bare = [each for each in found if not each.entry.label_file and not _has_label_column(each.entry)]
    by_domain: dict[str, list[_Found]] = defaultdict(list)
    for each in bare:
        in_folder = len(each.place.parts) > 1 and mode != "file"
        each.label = each.place.parts[0] if in_folder else each.series if mode != "folder" else None
        by_domain[each.domain].append(each)
    names = {domain: {each.label.casefold() for each in own if each.label} for domain, own in by_domain.items()}
    classes = set().union(*(own for own in names.values() if len(own) > 1))
    if len(bare) < len(found):  # beside labels in columns or intervals, only the names of those classes count
        classes = {name.casefold() for each in found for name in each.classes}
    for domain, own in by_domain.items():
        if mode == "auto" and not names[domain] & classes:
            for each in own:
                each.label = None
        elif names[domain]:
            notes.append(f"{domain}: labels from the names of its folders or files (--labels).")


def _has_label_column(entry: Entry) -> bool:
    return any(not isinstance(file, Path) and file.columns.label is not None for file in entry.files)


def _held_out(found: list[_Found], own: FolderOptions) -> dict[Path, bool]:
    """Whether a recording is test data; those not listed are split into blocks. It goes by names, never by labels."""
    if own.test:
        if not any(each.entry.path.match(own.test) for each in found):
            raise HardaError(f"--test {own.test!r} matches no recording. It is a pattern for paths, such as '*_3.csv'.")
        return {each.entry.path: each.entry.path.match(own.test) for each in found}
    series = defaultdict(list)
    for each in found:
        series[each.domain, each.place.parent, each.series.casefold()].append(each.entry.path)
    fewest = {"auto": _FEWEST_TO_HOLD_OUT, "recordings": 1, "blocks": np.inf}[own.split]
    return {
        path: place >= round(TRAIN_SHARE * len(paths))
        for paths in series.values()
        for place, path in enumerate(paths)
        if len(paths) >= fewest
    }


def _parts(found: list[_Found], own: FolderOptions, length: int, stride: int, notes: list[str]) -> Iterator[Part]:
    held_out, classes, levels = _held_out(found, own), Classes(), _Levels()
    inferred: dict[tuple[str, str], list[str]] = defaultdict(list)
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    for each in found:
        recording = read_entry(each.entry, each.options)
        if each.label and classes.code(each.label) != UNLABELLED:
            recording = replace(recording, labels=np.zeros(len(recording.signal), np.int8), classes=(each.label,))
        codes = [classes.code(name) for name in recording.classes]
        recording = replace(recording, classes=tuple(classes.names[code] for code in codes))
        levels.add(each, recording)
        for report in recording.reports:
            rate = f"about {report.rate_hz:.3g} Hz"
            inferred[each.domain, "; ".join((rate, *report.notes))].append(report.file)
            rows[each.domain].update({"read": report.rows_read, "used": report.rows_used, **report.dropped})
        if all(stop - first < length for first, stop, _ in recording.spans()):
            notes.append(f"{recording.name} gives no window: no stretch of it is as long as one (--window, --max-gap).")
        if each.entry.path in held_out:
            yield Part(recording, each.domain, "test" if held_out[each.entry.path] else "train")
        else:
            yield from (Part(block, each.domain, split) for block, split in split_in_blocks(recording, length, stride))
        del recording  # before the next one is read
    levels.check(notes)
    for (_, how), files in inferred.items():
        notes.append(f"{files[0]}{f' and {len(files) - 1} more' * (len(files) > 1)}: {how}.")
    for domain, counts in rows.items():
        read, used = counts.pop("read"), counts.pop("used")
        reasons = ", ".join(f"{count} {reason}" for reason, count in counts.items())
        paths = [each.entry.path for each in found if each.domain == domain]
        whole, in_blocks = sum(held_out.get(path, False) for path in paths), sum(path not in held_out for path in paths)
        notes.append(
            f"{domain}: {read} rows read = {used} used + {read - used} dropped{f' ({reasons})' * bool(reasons)}. "
            f"Test data: {whole} of {len(paths)} recordings, and blocks of time in {in_blocks} (--split, --test)."
        )
    if not classes.names:
        notes.append("No labels were found. A source needs them: see --labels and --label-column.")


class _Levels:
    """How large each sensor's readings are, to catch units that were not stated and are not the same."""

    def __init__(self) -> None:
        self.levels: dict[tuple[str, str], dict[str, tuple[float, str]]] = defaultdict(dict)

    def add(self, found: _Found, recording: Recording) -> None:
        assert recording.units
        sample = sample_of(recording)
        for sensor, axes in triads(recording.channels).items():
            # Gravity is the same in every recording, so those can be compared one by one; motion only by domain.
            holds = gravity_unit(sample[:, axes]) if sensor.kind == "acc" else None
            level = (
                np.linalg.norm(sample[:, axes].mean(axis=2), axis=1).mean() if holds else motion_level(sample[:, axes])
            )
            own, key = self.levels[str(sensor), sensor.kind], str(found.entry.path) if holds else found.domain
            own[key] = max(own.get(key, (0, "")), (level, found.domain if not recording.units[axes[0]] else ""))

    def check(self, notes: list[str]) -> None:
        for (sensor, kind), levels in self.levels.items():
            if not (unstated := sorted({domain for _, domain in levels.values() if domain})):
                continue
            small, large = (choose(levels, key=levels.__getitem__) for choose in (min, max))
            beyond, ratio = _BEYOND_A_BODY.get(kind, (np.inf, np.inf))
            if levels[large][0] > max(beyond, ratio * levels[small][0]):
                example = ",".join(f"{domain}:{kind}=UNIT" for domain in unstated[:2])
                raise HardaError(
                    f"{sensor} reaches about {levels[large][0]:.3g} in {large} but {levels[small][0]:.3g} in {small}, "
                    f"and its unit is not stated.\nPass --units {example}, with one of {', '.join(UNITS[kind])}."
                )
            notes.append(f"{sensor} has no stated unit in {', '.join(unstated)}, and is used as it is (--units).")
