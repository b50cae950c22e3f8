"""Which files make a recording: one file, or a folder with a file a sensor; and which label file goes with it."""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from harda.data.reading.captures import is_capture
from harda.data.reading.checks.labels import rows_naming
from harda.data.reading.claims.column import respelled
from harda.data.reading.entry import Entry, Part, as_in_study, label_path, tables_among
from harda.data.reading.intervals import (
    LABEL_WORDS,
    Intervals,
    is_label_document,
    is_label_table,
    label_options,
    read_intervals,
)
from harda.data.reading.options import ReadOptions
from harda.data.reading.sensor_file import SensorFile, has_main_sensor
from harda.data.reading.shapes import one_layout_a_shape
from harda.data.reading.tables import SUFFIXES, File, NoTable, Table, Unread, kind_of, open_tables
from harda.data.recording import natural_order
from harda.data.sensors import find_sensor, words
from harda.errors import HardaError

_CAPTURES = (".pcap", ".pcapng", ".csi")
_NO_RECORDINGS = {"meta", "metadata", "readme", "license", "notes", "location", "gps", "battery"}
# Words in a file's name that say which part of a recording it is, and not which recording.
_PARTS = re.compile(r"\b(uncalibrated|calibrated|raw|inertial|imu|high g|orientation|quaternions?|earth)\b")
_AXES_IN_TEXT = re.compile(r"(acc|gyr)[a-z]*[\W_]*x|\b[ag]?x\b\W.{0,40}\b[ag]?y\b", re.IGNORECASE)
_FEWEST_ROWS = 20  # of a recording with no clock; fewer are a table of facts

Ask = Callable[[HardaError, Path], None]  # takes a fault, and the file that has it


def _raise(error: HardaError, file: Path) -> None:
    raise error


@dataclass
class _Folder:
    file: File
    parts: list[Part] = field(default_factory=list)
    label_files: list[File | Table] = field(default_factory=list)
    folders: list["_Folder"] = field(default_factory=list)
    faults: list[tuple[HardaError, Path]] = field(default_factory=list)  # of files that show no sign of a motion sensor

    def everywhere(self) -> list["_Folder"]:
        return [self, *(each for folder in self.folders for each in folder.everywhere())]


def find_recordings(
    folder: Path | File, options: ReadOptions, skipped: list[str], needs_labels: bool = True, ask: Ask = _raise
) -> list[Entry]:
    """Every recording in and under a folder or a zip. What is none is named in `skipped`.

    Beside motion sensors, any other table is a side file: it is skipped, and a fault in it stops nothing.
    Nor does a fault in a label file, or one that fits no recording, unless the caller `needs_labels`.
    Other faults are raised, unless the caller collects them with `ask`.
    """

    def on_fault(error: HardaError, file: Path) -> None:
        if needs_labels or not LABEL_WORDS & set(words(file.stem)[-1:]):
            ask(error, file)

    top = _survey(folder if isinstance(folder, File) else File(folder), options, skipped, on_fault, depth=0)
    agreed = one_layout_a_shape([part for each in top.everywhere() for part in tables_among(each.parts)], options)
    for each in top.everywhere():
        each.parts = [agreed[part] if isinstance(part, SensorFile) else part for part in each.parts]
    has_motion = any(_has_motion(part) for each in top.everywhere() for part in each.parts)
    for each in top.everywhere():
        for fault, path in each.faults:
            if not has_motion:
                ask(fault, path)
            skipped.append(str(fault).partition(". ")[0].rstrip("."))
        side = [part for part in each.parts if _is_side_file(part, has_motion, options)]
        skipped += [f"{part.table} ({_why_aside(part)})" for part in tables_among(side)]
        each.parts = [part for part in each.parts if part not in side]
    return as_in_study(_entries(top, options, skipped, ask if needs_labels else lambda *_: None), options)


def entries_of_file(file: File, options: ReadOptions) -> list[Entry]:
    """One, but for a workbook with several sheets."""
    if is_capture(file.path):
        return [Entry(file.path, [file.path])]
    tables = open_tables(file, options.over(options.layout_of(file.path)))
    if len(tables) == 1:
        return as_in_study([Entry(file.path, [SensorFile(tables[0], options)])], options)
    sheets = _Folder(file)
    for table in tables:
        _add_table(sheets, table, options)
    if moving := list(filter(_has_motion, sheets.parts)):
        sheets.parts = moving
    return as_in_study(_entries(sheets, options, [], _raise), options)


def label_file_at(path: Path, options: ReadOptions) -> Intervals | None:
    """Its intervals, if `path` is a label file."""
    file = File(path)
    if file.is_folder or is_capture(path):
        return None
    if is_label_document(file):
        return read_intervals(file, options)
    tables = open_tables(file, options)
    return read_intervals(tables[0], options) if all(map(is_label_table, tables)) else None


def _survey(file: File, options: ReadOptions, skipped: list[str], ask: Ask, depth: int) -> _Folder:
    if depth > 30:
        raise HardaError(f"{file} lies over 30 folders deep. Does a link lead back to its own folder?")
    folder = _Folder(file)
    for child in file.children():
        line = options.line_of(child.path)
        if line.skip or options.skips(child.path):
            skipped.append(f"{child} (as you say)")
        elif child.stem.lower() in _NO_RECORDINGS and not line.layout:
            skipped.append(f"{child} (no sensor file)")
        elif child.is_folder:
            folder.folders.append(_survey(child, options, skipped, ask, depth + 1))
        elif child.suffix not in (*SUFFIXES, *_CAPTURES, ".eaf", ".json") and not line.layout:
            skipped.append(f"{child} ({_what_else(child)})")
        elif not child.size:
            skipped.append(f"{child} (empty)")
        else:
            try:
                _add_file(folder, child, options, skipped)
            except HardaError as error:
                ask(error, child.path)
    return folder


def _what_else(file: File) -> str:
    with suppress(HardaError, OSError):
        if file.size and isinstance(kind := kind_of(file), Unread):
            return str(kind)
    return "no sensor file"


def _add_file(folder: _Folder, file: File, options: ReadOptions, skipped: list[str]) -> None:
    is_named_labels = bool({"label", "labels"} & set(words(file.stem)[-1:]))
    try:
        if is_label_document(file):
            folder.label_files.append(file)
        elif (file.suffix == ".json" and not kind_of(file)) or (file.archive and file.suffix in _CAPTURES):
            skipped.append(f"{file} (no table)")
        elif not file.archive and is_capture(file.path):
            folder.parts.append(file.path)
        else:
            is_named = LABEL_WORDS & set(words(file.stem))
            own = (label_options(options) if is_named else options).over(options.layout_of(file.path))
            for table in open_tables(file, own):
                _add_table(folder, table, options)
                if is_named_labels and table not in folder.label_files and not any(map(_has_motion, folder.parts[-1:])):
                    raise HardaError(
                        f"{file} is named as a label file, but lacks the columns start, end and label. Add them."
                    )
    except NoTable:
        skipped.append(f"{file} (no rows of numbers)")
    except HardaError as error:
        if is_named_labels or options.layout_of(file.path) or _may_hold_motion(file):
            raise
        folder.faults.append((error, file.path))


def _add_table(folder: _Folder, table: Table, options: ReadOptions) -> None:
    if options.line_of(table.place).skip:
        return
    if is_label_table(table):
        folder.label_files.append(table)
    else:
        folder.parts.append(SensorFile(table, options))


def _may_hold_motion(file: File) -> bool:
    """For a file that cannot be read: whether it seems to be a recording, by its name, its axes or its numbers."""
    if file.suffix in (".cwa", ".bin", ".gt3x") or find_sensor(respelled(file.stem)):
        return True
    if file.suffix not in (".csv", ".tsv", ".txt", ".log", ".dat"):
        return file.size > 2**14
    with file.open() as content:
        head = content.read(2**14).replace(b"\0", b"")
    digits = sum(map(head.count, b"0123456789"))
    is_counts = b"axis1" in head.lower()
    return not is_counts and (bool(_AXES_IN_TEXT.search(head.decode("latin-1"))) or digits > max(len(head) / 2, 1000))


def _why_aside(part: SensorFile) -> str:
    return "no motion sensor's signal" if any(part.table.names) else "no header to say what it holds; see --columns"


def _has_motion(part: Part) -> bool:
    return isinstance(part, SensorFile) and any(channel.sensor for channel in part.claims.channels)


def _is_side_file(part: Part, has_motion: bool, options: ReadOptions) -> bool:
    if not isinstance(part, SensorFile) or options.layout_of(part.table.place):
        return False
    has_clock = options.input_rate or any(signal.clocks for signal in part.claims.signals)
    if part.claims.head_rows < _FEWEST_ROWS and not has_clock:
        return True
    return has_motion and not _has_motion(part) and not set(part.channels) & set(options.channels or ())


def _entries(folder: _Folder, options: ReadOptions, skipped: list[str], ask: Ask) -> list[Entry]:
    entries = [entry for each in folder.folders for entry in _entries(each, options, skipped, ask)]
    entries += _grouped(folder, skipped)
    if len(entries) == 1 and not folder.file.archive and folder.file.path.is_file():  # a zip or a workbook
        entries[0].path, entries[0].name = folder.file.path, ""
    for label_file in folder.label_files:
        if _is_prediction(label_file):
            skipped.append(f"{label_file} (predictions; to use them as labels, put `labels` in the file's name)")
            continue
        path = label_path(label_file)
        if options.study and options.study.name_of(path, {line.label_file for line in options.study.files.values()}):
            continue  # the study says whose it is
        try:
            _attach(label_file, entries, folder.file.path, options, skipped)
        except HardaError as error:
            ask(error, path)
    return sorted(entries, key=lambda entry: natural_order(f"{entry.path} {entry.name}"))


def _is_prediction(file: File | Table) -> bool:
    """What `harda predict` wrote is laid out as a label file, but a model's answers are no truth."""
    is_laid_out_so = isinstance(file, Table) and file.names[:4] == ["start", "end", "label", "confidence"]
    return is_laid_out_so and not LABEL_WORDS & set(words(file.stem))


def _recording_name(part: Part) -> str:
    """A file's name without its sensor's: walk, for walk_acc.csv; and "", for Gyroscope.csv."""
    if not isinstance(part, SensorFile):
        return part.name
    name = respelled(re.sub(r"[\d.]+ ?hz", "", part.table.stem, flags=re.IGNORECASE))
    rest = " ".join(_PARTS.sub("", name).split())
    if len(rest) > 1 and _has_motion(part) and (sensor := find_sensor(rest)):
        return "_".join(filter(None, (sensor.place, sensor.model)))
    if rest != name and not rest:
        return ""
    return "_".join(words(part.table.stem)) if part.table.sheet else part.path.name


def _grouped(folder: _Folder, skipped: list[str]) -> list[Entry]:
    """Files whose names differ only by a sensor's are one recording. So is a folder whose files share no channel."""
    path, groups = folder.file.path, defaultdict[str, list[Part]](list)
    for part in folder.parts:
        groups[_recording_name(part)].append(part)
    tables = tables_among(folder.parts)
    channels = [name for table in tables for name in table.channels]
    if len(folder.parts) == len(tables) > 1 and len(channels) == len(set(channels)):
        return [Entry(path, folder.parts)]

    entries = []
    if unnamed := groups.pop("", None):
        entries.append(Entry(path, _without_twins(unnamed, skipped)))
        if any(has_main_sensor(part.claims.channels) for part in tables_among(unnamed)):
            # What else an app exports is of other devices, such as a watch or headphones.
            others = [part for part in tables if part not in unnamed and part.claims.profile.is_app]
            skipped += [f"{part.table} (not of the device that the other files are from)" for part in others]
            groups = defaultdict(list, {name: parts for name, parts in groups.items() if parts[0] not in others})
    for name, parts in groups.items():
        only = parts[0].path if isinstance(parts[0], SensorFile) else parts[0]
        entries.append(Entry(only if len(parts) == 1 else path / name, _without_twins(parts, skipped), name=name))
    return entries


def _without_twins(parts: list[Part], skipped: list[str]) -> list[Part]:
    """A sensor's other forms, such as EarthAcceleration.csv or acc_raw.csv, may have its channels too. They go."""
    tables = tables_among(parts)
    is_form = {table: bool(re.search(r"\b(raw|earth)\b", respelled(table.table.stem))) for table in tables}
    have = {name for table in tables if not is_form[table] for name in table.channels}
    twins = [table for table in tables if is_form[table] and have & set(table.channels)]
    skipped += [f"{table.table} (another file has its channels)" for table in twins]
    return [part for part in parts if part not in twins]


def _name_words(name: str) -> list[str]:
    return [word for word in words(name) if word not in LABEL_WORDS]


def _attach(
    label_file: File | Table, entries: list[Entry], folder: Path, options: ReadOptions, skipped: list[str]
) -> None:
    """To the recording that it is named after, to those that its rows name, or to the only one."""

    def names(entry: Entry) -> list[list[str]]:
        stems = [part.table.stem for part in entry.tables]
        return list(map(_name_words, [entry.path.name, entry.path.stem, entry.name, *stems]))

    intervals, own_name = read_intervals(label_file, options), _name_words(label_file.stem)
    if not len(intervals.labels):
        skipped.append(f"{label_file} (no row has a label)")
        return
    owners = [entry for entry in entries if own_name and entry.path.parent == folder and own_name in names(entry)][:1]
    if not owners and len(entries) > 1:
        owners = [entry for entry in entries if rows_naming(intervals, entry.path).any()]
        is_unnamed = isinstance(label_file, Table) and not LABEL_WORDS & set(words(label_file.stem))
        if not owners and is_unnamed:
            skipped.append(f"{label_file} (intervals of no recording beside it)")
            return
    owners = owners or (entries if len(entries) == 1 else [])
    if not owners:
        raise HardaError(f"{label_file} fits none of the recordings beside it. For NAME.csv, call it NAME.labels.csv.")
    for owner in owners:
        if owner.label_file:
            raise HardaError(f"{owner.path} has two label files, {owner.label_file} and {label_file}. Keep one.")
        owner.label_file = label_file
