"""A user's own recordings: a folder with a subfolder for each domain, or names or a column that give the domains."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from harda.configs import check
from harda.configs.schema import DatasetPreset
from harda.data.reading.checks.levels import Levels
from harda.data.reading.classes import Classes
from harda.data.reading.options import ReadOptions, some
from harda.data.reading.reader import read_every
from harda.data.reading.study import FolderOptions, Found, find_study, held_out
from harda.data.recording import UNLABELLED, Part, Recording, class_key
from harda.data.sensors import split_channel
from harda.data.splits import fingerprint, is_too_short_to_cut, split_clips, split_in_blocks
from harda.data.store import Prepared
from harda.errors import HardaError

USUAL_RATE_HZ = 50.0
MOST_SAMPLES_A_WINDOW = 100_000


def read(path: Path | None, **options: Any) -> Prepared:
    """The options are the fields of `FolderOptions` and `ReadOptions`. A key of `units` may be "domain:sensor"."""
    if path is None or not path.exists():
        raise HardaError(
            f"{path or 'Name'} must be a folder with a subfolder for each domain: prepare recordings FOLDER"
        )
    own_options = {key: options.pop(key) for key in FolderOptions.model_fields if key in options}
    own, reading = check(FolderOptions, own_options, "Options"), check(ReadOptions, options, "Options")
    notes: list[str] = []
    found = find_study(path, own, reading.model_copy(update={"phase": False}), notes)
    channels, rate_hz = _common_channels(found, reading, notes), _common_rate(found, reading, notes)
    stride = own.stride or own.window / 2
    if not 2 <= own.window * rate_hz <= MOST_SAMPLES_A_WINDOW or stride * rate_hz < 0.5:
        raise HardaError(
            f"At {rate_hz:g} Hz, a window must have 2 to {MOST_SAMPLES_A_WINDOW:,} samples and the stride at least 1. "
            "Change --window, --stride or --rate."
        )
    is_csi = all("subcarrier" in channel for channel in channels)
    modality = "csi" if is_csi else "imu" if any(split_channel(channel)[0] for channel in channels) else None
    values = {"modality": modality, "window_seconds": own.window, "stride_seconds": stride}
    preset = DatasetPreset.model_validate(values | {"label": 0.5})
    all_captures = all(isinstance(file, Path) for each in found for file in each.entry.files)
    common = {"channels": channels, "rate": rate_hz, "phase": options.get("phase", all_captures)}
    for each in found:
        each.options = each.options.model_copy(update=common)
    parts = _parts(found, own, round(own.window * rate_hz), max(round(stride * rate_hz), 1), notes)
    return Prepared(preset, parts, notes)


def _common_channels(found: list[Found], options: ReadOptions, notes: list[str]) -> tuple[str, ...]:
    first, have = found[0], [set(each.channels) for each in found]
    channels = options.channels or tuple(name for name in first.channels if all(name in own for own in have))
    if not channels:
        other = next((each for each in found if set(each.channels) != have[0]), first)
        both = "; ".join(f"{each.entry.path} has {some(each.channels, 9)}" for each in (first, other))
        raise HardaError(f"The recordings have no channel in common: {both}. Name the columns with --columns.")
    everywhere = dict.fromkeys(name for each in found for name in each.channels)
    if left_out := [name for name in everywhere if name not in channels]:
        lacking = next((each for each in found if left_out[0] not in each.channels), None)
        reason = f", as {lacking.entry.path} lacks {left_out[0]}" if lacking and not options.channels else ""
        if reason and "acc_x" in left_out and not any(split_channel(name)[0] for name in channels):
            raise HardaError(
                f"The recordings would share only {some(channels)}{reason}. Move it away, or pass --channels."
            )
        notes.append(f"Left out the channels {some(left_out, 30)}{reason} (--channels).")
    return channels


def _common_rate(found: list[Found], options: ReadOptions, notes: list[str]) -> float:
    if options.rate:
        return options.rate
    slowest = min(each.rate_hz for each in found)
    rate_hz = USUAL_RATE_HZ if slowest > 0.95 * USUAL_RATE_HZ else round(2 * slowest) / 2
    notes.append(f"Resampled to {rate_hz:g} Hz; the slowest recording has {slowest:.4g} Hz (--rate).")
    return rate_hz


def _parts(found: list[Found], own: FolderOptions, length: int, stride: int, notes: list[str]) -> Iterator[Part]:
    account, is_test = _Account(notes), held_out(found, own)
    clips: dict[str, list[Recording]] = defaultdict(list)
    for place, each in enumerate(found):
        for keys, recording in read_every(each.entry, each.options):
            domain = account.domain_name(keys.get("domain") or each.domain)
            recording = account.add(domain, _named(recording, each), keys)
            if all(stop - first < length for first, stop, _ in recording.spans()):
                notes.append(
                    f"{recording.name} gives no window: no stretch of it is as long as one (--window, --max-gap)."
                )
            if place in is_test:
                account.tests[domain]["whole"] += is_test[place]
                yield Part(recording, domain, "test" if is_test[place] else "train")
            elif own.split == "auto" and length <= len(recording.signal) and is_too_short_to_cut(recording, length):
                clips[domain].append(recording)
            else:
                account.tests[domain]["in blocks"] += not is_too_short_to_cut(recording, length)
                yield from (Part(block, domain, split) for block, split in split_in_blocks(recording, length, stride))
            del recording  # before the next one is read
    for domain, own_clips in clips.items():
        for clip, split in split_clips(own_clips):
            account.tests[domain]["whole"] += split == "test"
            yield Part(clip, domain, split)
    account.close(found[0].options)


def _named(recording: Recording, found: Found) -> Recording:
    """With the label that its name gives, unless its own labels tell its samples apart."""
    if not found.label or len(recording.classes) > 1 or Classes().code(found.label, recording.name) == UNLABELLED:
        return recording
    return replace(recording, labels=np.zeros(len(recording.signal), np.int8), classes=(found.label,))


class _Account:
    """What was read of each domain, and how; for the notes of the data set, and the checks between recordings."""

    def __init__(self, notes: list[str]) -> None:
        self.notes, self.levels = notes, Levels()
        self.classes: dict[str, Classes] = defaultdict(Classes)  # by domain, so that none can respell another's
        self.inferred: dict[tuple[str, str], list[str]] = defaultdict(list)  # the files that were read alike
        self.rows: dict[str, Counter[str]] = defaultdict(Counter)
        self.tests: dict[str, Counter[str]] = defaultdict(Counter)
        self.people: dict[str, set[str]] = defaultdict(set)
        self.seen: dict[bytes, str] = {}
        self.renamed: dict[str, str] = {}

    def domain_name(self, written: str) -> str:
        """Without commas, since --source takes those between domains."""
        name = " ".join(written.replace(",", " ").split()) if "," in written else written
        if self.renamed.setdefault(name, written) != written:
            raise HardaError(f"The domains {self.renamed[name]!r} and {written!r} differ only by a comma. Rename one.")
        return name

    def add(self, domain: str, recording: Recording, keys: dict[str, str]) -> Recording:
        """Gives the recording back, with its classes spelled as its domain first spelled them."""
        self.levels.add(domain, recording)
        self.tests[domain]["recordings"] += 1
        self.people[domain].add(keys.get("person", ""))
        for report in recording.reports:
            self.inferred[domain, "; ".join((f"about {report.rate_hz:.3g} Hz", *report.notes))].append(report.file)
            self.rows[domain].update({"read": report.rows_read, "used": report.rows_used, **report.dropped})
        if (twin := self.seen.setdefault(fingerprint(recording), recording.name)) != recording.name:
            self.notes.append(f"{recording.name} is a copy of {twin}. A score on one says nothing if the other trains.")
        classes = self.classes[domain]
        codes = [classes.code(name, f"The domain {domain}") for name in recording.classes]
        return replace(recording, classes=tuple(classes.names[code] for code in codes))

    def close(self, options: ReadOptions) -> None:
        notes = self.notes
        options.refuse_other_domains(list(self.renamed.values()))  # those of a column are known only now
        self.levels.check(notes)
        for (_, how), files in self.inferred.items():
            notes.append(f"{some(files, 1)}: {how}.")
        for domain, counts in self.rows.items():
            read, used, tests = counts.pop("read"), counts.pop("used"), self.tests[domain]
            reasons = ", ".join(f"{count} {reason}" for reason, count in counts.items())
            dropped = f"{read - used} dropped ({reasons})" if reasons else "0 dropped"
            notes.append(
                f"{domain}: {read} rows read = {used} used + {dropped}. "
                f"Test data: {tests['whole']} of {tests['recordings']} recordings, and blocks of time in "
                f"{tests['in blocks']} (--split, --test)."
            )
            if len(people := self.people[domain] - {""}) > 1 and not options.domain_column:
                notes.append(f"{domain} holds {len(people)} people. To make each a domain, pass --domain-column.")
        notes += [f"{old!r} is the domain {new!r}, with no comma." for new, old in self.renamed.items() if new != old]
        spellings = defaultdict(set)
        for name in (name for classes in self.classes.values() for name in classes.names):
            spellings[class_key(name)].add(name)
        if several := [" and ".join(sorted(names)) for names in spellings.values() if len(names) > 1]:
            notes.append(f"These are one class each, which a model spells as its source does: {some(several)}.")
        if not spellings:
            notes.append("No labels were found. A source needs them: see --labels, --label-column and --pattern.")
