"""A folder of recordings, settled as a whole before any is read in full: its layouts, its domains and its labels."""

import math
import re
import statistics
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from harda.data.reading.intervals import read_intervals
from harda.data.reading.layout import Entry, entries_of_file, find_recordings
from harda.data.reading.names import series
from harda.data.reading.options import FolderOptions, ReadOptions, some
from harda.data.reading.pattern import Pattern
from harda.data.reading.reader import offered_channels, read_streams
from harda.data.reading.resample import unbroken_spans
from harda.data.reading.sensor_file import SensorFile, has_main_sensor
from harda.data.reading.shapes import by_shape, share_clocks, unlike_sensors
from harda.data.reading.sorting import Item, find_domains, find_labels, is_read_beside_folders
from harda.data.reading.stream import Stream
from harda.data.reading.tables import File
from harda.data.recording import class_key
from harda.data.splits import TRAIN_SHARE
from harda.errors import HardaError

_SHORTEST_WINDOW_SECONDS = 0.5  # that harda chooses by itself


@dataclass(eq=False)
class Found(Item):
    """A recording, or a table of several, as its top shows it."""

    entry: Entry = field(kw_only=True)
    channels: tuple[str, ...] = ()
    rate_hz: float = np.inf
    seconds: float = np.inf  # of its longest stretch without a gap

    @property
    def has_label_column(self) -> bool:
        return any(file.claims.label is not None for file in self.entry.tables)

    @property
    def paths(self) -> list[Path]:
        """Where a pattern may match: a recording of several files beside others has no path of its own."""
        files = [file.path if isinstance(file, SensorFile) else file for file in self.entry.files]
        return [*files, self.entry.path] if self.entry.name else [self.entry.path, *files]


@dataclass
class Question:
    text: str  # about the first of its files
    files: list[Path]  # none, for a question about the whole folder


@dataclass
class Study:
    """Every decision about a folder so far, and the questions that are open."""

    path: Path
    own: FolderOptions
    options: ReadOptions
    found: list[Found] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # files, each with the reason
    notes: list[str] = field(default_factory=list)
    questions: dict[str, Question] = field(default_factory=dict)

    def ask(self, error: HardaError | str, *files: Path) -> None:
        """The same fault in several files is one question."""
        kind = str(error)
        for name in (str(each) for file in files for each in (file, file.parent) if each.name):
            kind = kind.replace(name, "")
        question = self.questions.setdefault(re.sub(r"[-\d.e+]*\d", "", kind), Question(str(error), []))
        question.files += files

    @property
    def doubted(self) -> set[Path]:
        return {file for question in self.questions.values() for file in question.files}


def settle(path: Path, own: FolderOptions, options: ReadOptions) -> Study:
    """A fault in a file, or a guess with no support, becomes one of the study's `questions`."""
    pattern = Pattern(own.pattern) if own.pattern else None
    fields = pattern.fields if pattern else []
    if options.domain_column and "domain" in fields:
        raise HardaError("--domain-column and {domain} in --pattern both give the domain. Leave one out.")
    if own.labels != "auto" and "label" in fields:
        raise HardaError("--labels and {label} in --pattern both give the labels. Leave one out.")
    if own.labels not in ("auto", "column") or "label" in fields:
        options = options.model_copy(update={"label_column": "none"})
    study = Study(path, own, options)
    _find(study, has_domains=bool(options.domain_column or "domain" in fields))
    for each in study.found:
        each.domain = None if "domain" in fields else each.entry.told("domain", options)
        if each.folders[:1] == (each.domain,) and (own.labels == "folder" or "label" in fields):
            each.domain = None  # the option may say that this folder is the class
        if (options.domain_column or "").lower() == "none":
            each.domain = _own_name(path)
        each.label = each.entry.label
        if own.labels != "auto" or "label" in fields:
            each.label = "" if own.labels not in ("folder", "file") else None
        if own.labels not in ("auto", "intervals") or "label" in fields:
            each.entry.label_file = None
    if pattern:
        _by_pattern(study, pattern)
    if not study.found and not study.questions:
        raise HardaError(f"{path} holds no recordings.{f' Skipped {some(study.skipped, 3)}.' if study.skipped else ''}")
    _look_at_tops(study)
    find_domains(study.found, _own_name(path), own.labels, study.notes, study.ask)
    for each in study.found:
        each.entry.label = each.label
    labelled = (each.label != "" or each.entry.label_file or each.has_label_column for each in study.found)
    if any(labelled):
        _fit_window(study)
    elif own.labels != "none":
        study.notes.append(
            "Warning: no labels were found, and a source needs them. If the subfolders or the files' names are the "
            "classes, pass --labels folder, --labels file or --pattern; if a column is, --label-column."
        )
    _compare_with_study_file(study)
    return study


def _own_name(path: Path) -> str:
    return path.resolve().stem if path.is_file() else path.resolve().name


def _find(study: Study, has_domains: bool) -> None:
    """Beside the domains' folders lie summaries and examples. They are skipped, and a fault in them stops nothing."""
    top, options = File(study.path), study.options
    children = top.children() if top.is_folder else []
    if top.suffix == ".zip" and len(children) == 1 and children[0].is_folder and not children[0].suffix:
        top = children[0] if any(child.is_folder for child in children[0].children()) else top  # a zip of the folder
    faults: list[tuple[HardaError, Path]] = []
    try:
        entries = (
            find_recordings(top, options, study.skipped, ask=lambda *fault: faults.append(fault))
            if top.is_folder
            else entries_of_file(top, options)
        )
    except HardaError as error:
        if top.is_folder:
            raise
        entries, faults = [], [(error, top.path)]
    found = [Found(*_names(entry, top.path), entry=entry) for entry in entries]
    loose, nested = [each for each in found if not each.folders], [each for each in found if each.folders]
    if len(loose) <= len(nested) > 0 and not has_domains:
        for each in loose:
            if not is_read_beside_folders(each, nested) and not each.entry.told("domain", options):
                found.remove(each)
                study.skipped.append(f"{each.entry.path} (beside the subfolders; see --pattern)")
        study.skipped += [str(error).partition(". ")[0] for error, path in faults if path.parent == top.path]
        faults = [fault for fault in faults if fault[1].parent != top.path]
    study.found = found
    for fault in faults:
        study.ask(*fault)


def _names(entry: Entry, top: Path) -> tuple[tuple[str, ...], str]:
    """The folders between `top` and a recording, and its own name; which is "" if it is such a folder."""
    if entry.path == top or not entry.path.is_relative_to(top):
        return (), entry.name or entry.path.name
    folders = [re.sub(r"\.zip$", "", name, flags=re.IGNORECASE) for name in entry.path.relative_to(top).parts]
    is_folder = not entry.name and entry.path.suffix.lower() != ".zip" and entry.places[0].parent == entry.path
    return (tuple(folders), "") if is_folder else (tuple(folders[:-1]), entry.name or entry.path.name)


def _by_pattern(study: Study, pattern: Pattern) -> None:
    matches = {each: next(filter(None, map(pattern.match, each.paths)), None) for each in study.found}
    if matches and not any(matches.values()):
        raise HardaError(f"--pattern {pattern.text!r} matches none of the names, such as {study.found[0].paths[0]}.")
    for each, fields in matches.items():
        if fields:
            each.domain, each.label = fields.get("domain", each.domain), fields.get("label", each.label)
        elif "domain" in pattern.fields:  # without that field it stays, as an unlabelled target's recording does
            study.found.remove(each)
            study.skipped.append(f"{each.entry.path} (--pattern does not match it)")


def _look_at_tops(study: Study) -> None:
    """Those that cannot be read alone are tried again with what the others of their shape have shown."""
    waiting, shapes = list(study.found), by_shape([file for each in study.found for file in each.entry.tables])
    for is_last_try in (False, True):
        for each in list(waiting):
            try:
                _look_at_top(each, study.options)
                waiting.remove(each)
            except HardaError as error:
                if is_last_try:
                    study.ask(error, *places_named(each, error))
        for members in shapes if waiting and not is_last_try else ():
            share_clocks(members)
    for file, question in (item for members in shapes for item in unlike_sensors(members).items()):
        study.ask(question, file.table.place)


def places_named(found: Found, error: HardaError) -> list[Path]:
    """The recording's files that a fault is about."""
    return [file.table.place for file in found.entry.tables if str(file.table) in str(error)] or found.entry.places


def _look_at_top(found: Found, options: ReadOptions) -> None:
    keys = [file.claims.keys for file in found.entry.tables]
    found.key = next((what for what in ("domain", "person") if any(what in each for each in keys)), "")
    groups = read_streams(found.entry, options, only_head=True)
    offers = [offered_channels([name for stream in streams for name in stream.values]) for streams in groups]
    found.channels = tuple(name for name in offers[0] if all(name in offer for offer in offers))
    found.rate_hz = min(max(stream.rate_hz or np.inf for stream in streams) for streams in groups)
    found.seconds = _longest_stretch(groups, options)
    if any(has_main_sensor(file.claims.channels) for file in found.entry.tables):  # WiFi's rooms differ more
        found.motion = groups[0][0].motion()
    found.in_column = frozenset(class_key(name) for streams in groups for each in streams for name in each.classes)
    if found.entry.label_file and not (intervals := read_intervals(found.entry.label_file, options)).is_sheet:
        found.in_file = frozenset(map(class_key, intervals.classes))


def _longest_stretch(groups: list[list[Stream]], options: ReadOptions) -> float:
    """Of the middle one of its classes, since a long rest may lie among the clips of gestures."""
    longest = defaultdict[str, float](float)
    for stream in (stream for streams in groups for stream in streams if stream.rate_hz):
        for start, end in unbroken_spans(stream, options.max_gap):
            for name in stream.classes_between(start, end) or [""]:
                longest[name] = max(longest[name], end - start)
    return statistics.median_high([seconds for name, seconds in longest.items() if name] or [longest.get("", np.inf)])


def _fit_window(study: Study) -> None:
    """Gestures are often saved as clips that are shorter than the usual window. Nine in ten then get one."""
    short = [each for each in study.found if each.seconds < study.own.window]
    if "window" in study.own.model_fields_set or len(short) <= len(study.found) / 2:
        return
    for each in short:  # whose tops may have been only a part
        with suppress(HardaError):
            each.seconds = _longest_stretch(read_streams(each.entry, study.options), study.options)
    lengths = sorted(each.seconds for each in study.found)
    if lengths[len(lengths) // 2] < study.own.window and lengths[len(lengths) // 10] >= _SHORTEST_WINDOW_SECONDS:
        window = math.floor(10 * lengths[len(lengths) // 10] + 1e-3) / 10
        study.own = study.own.model_copy(update={"window": window})
        study.notes.append(f"A window is {window:g} s, since most recordings have no longer stretch (--window).")


def _compare_with_study_file(study: Study) -> None:
    if not (given := study.options.study):
        return
    places = [*(place for each in study.found for place in each.entry.places), *study.doubted]
    if new := [str(place) for place in places if not given.name_of(place)]:
        study.notes.append(f"Warning: {given.path} has no line for {some(new, 3)}, whose names are weighed anew.")
    listed = set(map(given.name_of, places))
    wanted = [name for name, line in given.files.items() if name not in listed and not line.skip]
    if absent := [name for name in wanted if not any(map(study.options.skips, (Path(name), *Path(name).parents)))]:
        study.notes.append(f"Warning: {given.path} lists {some(absent, 3)}, of which nothing was read.")


def labels_in_names(entries: list[Entry], top: Path, options: ReadOptions, classes: set[str]) -> None:
    """Give each of one wearer's recordings under `top` the label in its name, unless the study gives it one.

    Reading it then puts its label file's rows over that. `classes` are the keys of a
    model's, and a name that is one of those needs no other support.
    """
    found = [Found(*_names(entry, top), entry=entry, label=entry.label) for entry in entries]
    for each in found:
        _look_at_top(each, options)
    questions: list[str] = []
    find_labels({"": found}, [], questions.append, frozenset(classes))
    if questions:
        raise HardaError(f"{questions[0]} Say so in a study file: harda inspect {top} --study study.toml")
    for each in found:
        each.entry.label = each.label


def held_out(study: Study) -> dict[Found, bool]:
    """Whether a recording is test data. Only the user's options make one so."""
    own = study.own
    if own.test:
        matches = {each: any(path.match(own.test) for path in each.paths) for each in study.found}
        if not any(matches.values()):
            raise HardaError(f"--test {own.test!r} matches no recording. It is a pattern for paths, such as '*_3.csv'.")
        return matches
    members = defaultdict(list)
    for each in study.found if own.split == "recordings" else ():
        name = each.label if own.pattern and each.label else series(each.name or each.folders[-1])
        members[each.domain, each.entry.path.parent, name.casefold()].append(each)
    return {
        each: nth >= round(TRAIN_SHARE * len(alike)) for alike in members.values() for nth, each in enumerate(alike)
    }
