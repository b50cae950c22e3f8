"""A folder of many recordings: each one's domain, and the label that its name gives, before any is read in full."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from harda.configs.schema import Seconds, Strict
from harda.data.reading.intervals import read_intervals
from harda.data.reading.layout import Entry, entries_of_file, find_recordings
from harda.data.reading.naming import Pattern, classes_in_names, folder_labels, may_be_class, proposed_pattern, series
from harda.data.reading.options import ReadOptions, some
from harda.data.reading.reader import offered_channels, read_streams
from harda.data.reading.sensor_file import SensorFile
from harda.data.reading.tables import File
from harda.data.recording import class_key
from harda.data.splits import TRAIN_SHARE
from harda.errors import HardaError


class FolderOptions(Strict):
    window: Seconds = 2.0
    stride: Seconds | None = None  # half the window
    labels: Literal["auto", "column", "intervals", "folder", "file", "none"] = "auto"
    pattern: str | None = None  # such as {domain}-{label}-*, for the names of the recordings
    split: Literal["auto", "recordings", "blocks"] = "auto"
    test: str | None = None  # a pattern for the paths of the test recordings, in place of `split`


@dataclass
class Found:
    """A recording, or a table of several, as its top shows it."""

    domain: str  # "" where a column gives it
    entry: Entry
    folders: tuple[str, ...]  # between its domain's and itself
    options: ReadOptions
    label: str | None = None  # from a name
    channels: tuple[str, ...] = ()
    rate_hz: float = np.inf
    classes: frozenset[str] = frozenset()  # the keys of those in its label file, or at the top of its label column

    @property
    def series(self) -> str:
        return series(self.entry.name or self.entry.path.name)

    @property
    def has_label_column(self) -> bool:
        return any(isinstance(file, SensorFile) and file.claims.label is not None for file in self.entry.files)


def find_study(path: Path, own: FolderOptions, options: ReadOptions, notes: list[str]) -> list[Found]:
    pattern = Pattern(own.pattern) if own.pattern else None
    fields = pattern.fields if pattern else []
    if options.domain_column and "domain" in fields:
        raise HardaError("--domain-column and {domain} in --pattern both give the domain. Leave one out.")
    if own.labels != "auto" and "label" in fields:
        raise HardaError("--labels and {label} in --pattern both give the labels. Leave one out.")
    if own.labels not in ("auto", "column") or "label" in fields:
        options = options.model_copy(update={"label_column": "none"})
    skipped: list[str] = []
    if options.domain_column or "domain" in fields:
        found = [_found("", entry, path, options) for entry in _recordings(File(path), options, skipped)]
    else:
        found = _in_subfolders(File(path), options, skipped)
    if pattern:
        found = _by_pattern(found, pattern, skipped)
    if not found:
        raise HardaError(f"{path} holds no recordings.{f' Skipped {some(skipped, 3)}.' if skipped else ''}")
    if not options.domain_column:
        options.refuse_other_domains(list(dict.fromkeys(each.domain for each in found)))
    notes += [f"Skipped {each}." for each in skipped]

    for each in found:
        each.options = each.options.for_domain(each.domain)
        if own.labels not in ("auto", "intervals") or "label" in fields:
            each.entry.label_file = None
        _look_at_top(each)
    if own.labels in ("auto", "folder", "file") and "label" not in fields:
        by_domain = defaultdict(list)
        for each in found:
            by_domain[each.domain].append(each)
        for domain, members in by_domain.items():
            _label_by_names(members, own.labels, f"{domain}: " if domain else "", notes)
    return found


def _recordings(file: File, options: ReadOptions, skipped: list[str]) -> list[Entry]:
    return find_recordings(file, options, skipped) if file.is_folder else entries_of_file(file, options)


def _found(domain: str, entry: Entry, top: Path, options: ReadOptions) -> Found:
    return Found(domain, entry, entry.path.relative_to(top).parts[:-1], options)


def _in_subfolders(top: File, options: ReadOptions, skipped: list[str]) -> list[Found]:
    children = top.children() if top.is_folder else []
    if top.suffix == ".zip" and len(children) == 1 and children[0].is_folder:
        inside = children[0].children()
        if any(child.is_folder for child in inside):  # a zip of the folder, and not of what it holds
            top, children = children[0], inside
    domains = [child for child in children if child.is_folder and child.suffix != ".zip"]
    found = [
        _found(domain.path.name, entry, domain.path, options)
        for domain in domains
        for entry in find_recordings(domain, options, skipped)
    ]
    if not found and (entries := _recordings(top, options, [])):
        raise HardaError(
            f"{top} has no recordings in subfolders. Give each person, device or room a subfolder.\n"
            + _proposal(entries)
        )
    skipped += [f"{child} (in no domain's folder; see --pattern)" for child in children if child not in domains]
    return found


def _proposal(entries: list[Entry]) -> str:
    """What would give a flat folder its domains."""
    for claims in (file.claims for file in entries[0].files if isinstance(file, SensorFile)):
        people = [claims.keys[what] for what in ("person", "device") if what in claims.keys]
        for column in people or (claims.states[:1] if len(entries) == 1 else []):
            return f"Or take the domains from a column: --domain-column '{claims.table.names[column] or column + 1}'"
    pattern = proposed_pattern([_paths(entry)[0].name for entry in entries])
    return (
        f"Or take the domains from the names, as with --pattern '{pattern or '{domain}'}', or from a --domain-column."
    )


def _paths(entry: Entry) -> list[Path]:
    """Where a pattern may match: a recording of several files beside others has no path of its own."""
    files = [file.path if isinstance(file, SensorFile) else file for file in entry.files]
    return [*files, entry.path] if entry.name else [entry.path, *files]


def _by_pattern(found: list[Found], pattern: Pattern, skipped: list[str]) -> list[Found]:
    kept = []
    for each in found:
        if fields := next(filter(None, map(pattern.match, _paths(each.entry))), None):
            each.domain, each.label = fields.get("domain", each.domain), fields.get("label")
            kept.append(each)
        elif "domain" in pattern.fields:
            skipped.append(f"{each.entry.path} (--pattern does not match it)")
        else:
            kept.append(each)  # as an unlabelled target's is
    if found and not any(each.label or "domain" in pattern.fields for each in kept):
        names = [_paths(each.entry)[0].name for each in found]
        remedy = f" Try '{proposal}'." if (proposal := proposed_pattern(names)) else ""
        raise HardaError(f"--pattern {pattern.text!r} matches none of the names, such as {names[0]}.{remedy}")
    return kept


def _look_at_top(found: Found) -> None:
    groups = read_streams(found.entry, found.options, only_head=True)
    offers = [offered_channels([name for stream in streams for name in stream.values]) for streams in groups]
    found.channels = tuple(name for name in offers[0] if all(name in offer for offer in offers))
    found.rate_hz = min(max(stream.rate_hz or np.inf for stream in streams) for streams in groups)
    in_file = read_intervals(found.entry.label_file, found.options).classes if found.entry.label_file else ()
    in_column = (name for streams in groups for stream in streams for name in stream.classes)
    found.classes = frozenset(map(class_key, (*in_file, *in_column)))


def labels_in_names(entries: list[Entry], top: Path, options: ReadOptions, classes: set[str]) -> list[str | None]:
    """For one domain's recordings under `top`: the label that each one's name gives it, if any.

    `classes` are the keys of a model's. A name that is one of those needs no other to be taken for a label.
    """
    found = [_found("", entry, top, options) for entry in entries]
    for each in found:
        _look_at_top(each)
    _label_by_names(found, "auto", "", [])
    for each in (each for each in found if not each.label and not each.classes):
        each.label = next((name for name in (*each.folders, each.series) if class_key(name) in classes), None)
    return [each.label for each in found]


def _label_by_names(domain: list[Found], mode: str, whose: str, notes: list[str]) -> None:
    """From one domain's names alone: see `classes_in_names`."""
    # A column that is empty or the same in every file is a logger's default, and gives way to the names.
    known = frozenset().union(*(each.classes for each in domain))
    is_default = len(known) < 2 and not any(each.entry.label_file for each in domain)
    bare = [each for each in domain if not each.entry.label_file and (is_default or not each.has_label_column)]
    if not bare:
        return
    depth = max(len(each.folders) for each in bare)
    folders = [folder_labels([(*each.folders, *[None] * depth)[level] for each in bare]) for level in range(depth)]
    own_names: list[str | None] = [each.series for each in bare]
    if mode == "auto":
        labels = classes_in_names([*folders, own_names], set() if is_default else set(known))
        if is_default and known and len(set(filter(None, labels))) < 2:
            labels = [None if each.has_label_column else label for each, label in zip(bare, labels, strict=True)]
    else:
        labels = own_names if mode == "file" else (folders[0] if folders else [None] * len(bare))
    for each, label in zip(bare, labels, strict=True):
        each.label = label
    if any(labels):
        over = ", in place of a label column that never changes" if is_default and known else ""
        notes.append(f"{whose}labels from the names of the folders or files{over} (--labels).")
    elif mode == "auto" and not known:
        names = list(dict.fromkeys(filter(None, own_names)))
        if any(map(may_be_class, names)) or len(names) > 1:
            pattern = proposed_pattern([_paths(each.entry)[0].name for each in bare])
            example = f" '{pattern.replace('{domain}', '*')}'" if pattern and "{label}" in pattern else ""
            notes.append(
                f"{whose}names such as {names[0]} are not taken for labels (--labels file, --pattern{example})."
            )


def held_out(found: list[Found], own: FolderOptions) -> dict[int, bool]:
    """By place in `found`, whether a recording is test data. Only the user's options make one so."""
    if own.test:
        matches = [any(path.match(own.test) for path in _paths(each.entry)) for each in found]
        if not any(matches):
            raise HardaError(f"--test {own.test!r} matches no recording. It is a pattern for paths, such as '*_3.csv'.")
        return dict(enumerate(matches))
    if own.split != "recordings":
        return {}
    members = defaultdict(list)
    for place, each in enumerate(found):
        name = each.label if own.pattern and each.label else each.series
        members[each.domain, each.folders, name.casefold()].append(place)
    return {
        place: nth >= round(TRAIN_SHARE * len(places))
        for places in members.values()
        for nth, place in enumerate(places)
    }
