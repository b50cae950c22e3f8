"""`summarise`: every recording labelled once, and then the tables and the report of all."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from harda import __version__
from harda.adapter import load
from harda.days import page
from harda.days.cohort import Source, find_sources
from harda.days.labelling import Job, Labelled, activities_of, label_recording
from harda.days.tables import Wearer, add_up, is_dated
from harda.errors import HardaError, Message, warn
from harda.files import head, replacing_files, spreadsheet_text, write_whole
from harda.inference.folder import MODEL, locked
from harda.inference.inputs import options_for_model
from harda.interrupts import watching_ctrl_c
from harda.report import write_page
from harda.training.progress import progress_bar
from harda.workers import run_locally, run_on_cluster

TABLES, REPORT = ("days.csv", "minutes.csv", "events.csv"), "report.html"
LABELLED = ".labelled"  # a file for each finished recording, and what the folder is a summary of
_SUBJECT = "subject.json"


@dataclass(frozen=True)
class Summary:
    """A summary's folder, its table of `days`, a sentence for each file that `failed`, and the files it `skipped`."""

    path: Path
    days: pd.DataFrame
    failed: list[str]
    skipped: list[str]
    warnings: list[str]  # each begins with the person that it is about, and any date

    @property
    def minutes(self) -> pd.DataFrame:
        return self._table("minutes.csv")

    @property
    def events(self) -> pd.DataFrame:
        return self._table("events.csv")

    def _table(self, name: str) -> pd.DataFrame:
        return pd.read_csv(self.path / name, dtype={"person": str, "label": str}, keep_default_na=False)


def summarise(
    run: str | PathLike,
    path: str | PathLike,
    out: str | PathLike,
    *,
    person: str | None = None,
    valid_hours: float = 16.0,
    still_minutes: float = 90.0,
    unknown: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    backbone: str | None = None,
    force: bool = False,
    verbose: bool = False,
    **reading: Any,
) -> Summary:
    """Give each person's wear time and time in each activity, for each local day.

    It writes days.csv, minutes.csv, events.csv and report.html. Recordings that an earlier call with this `out`
    finished are not labelled again. A file that cannot be read is named in a warning, and costs no other.

    Parameters
    ----------
    run : path or Run
        The model.
    path : path
        One recording, or a cohort's folder, in which each subfolder and each loose recording is a person.
    out : path
        The folder to write to.
    person : str, optional
        The one person whose recordings all of these are.
    valid_hours : float
        The least wear of a valid day.
    still_minutes : float
        The device counts as not worn where it lies still for longer than this.
    unknown : bool
        Count a window that is like none of the model's classes as "unknown".
    jobs : int
        How many recordings are worked on at a time, in processes that share the cores.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers see the run and the recordings at the same paths.
    backbone : str, optional
        "file.py:Class", if the run used a backbone of your own.
    force : bool
        Replace a summary of other recordings or of another run.
    verbose : bool
        Show progress on standard error.
    **reading
        The options of `read_recording`, such as `zone="Europe/Berlin"`.

    Returns
    -------
    Summary

    Examples
    --------
    >>> harda.summarise("shipped", "recordings", "summary", zone="Europe/Berlin").days
    """
    if not (0 <= valid_hours <= 24 and still_minutes >= 1 and jobs >= 1):
        raise HardaError("--valid-hours must be from 0 to 24, and --still-minutes and --jobs at least 1.")
    run, top, out = Path(run).resolve(), Path(path).resolve(), Path(out)
    if not top.exists():
        raise HardaError(f"{path} does not exist. Pass a recording, or a folder of them.")
    info = load(run, backbone).info_
    reading = reading | ({"study": Path(reading["study"]).resolve()} if reading.get("study") else {})
    options, activities = options_for_model(info, reading), activities_of(info, unknown)
    event_classes = info.events.classes if info.events else ()
    with locked(out):
        subject = json.dumps({"run": str(run), "recordings": str(top)})
        _refuse_taken(out, subject, force)
        skipped, failed = list[str](), list[str]()
        outputs = {(out / name).resolve() for name in (".", *TABLES, REPORT)}
        with watching_ctrl_c():  # or the file that Ctrl-C broke off would count as a bad one
            sources = find_sources(top, options, outputs, skipped, failed)
        sources = [replace(source, person=person or source.person) for source in sources]
        work = [Job(source, run, backbone, reading, unknown, still_minutes) for source in sources]
        stored = dict(zip(sources, _stored_paths(work, out), strict=True))
        if sources:
            write_whole(out / LABELLED / _SUBJECT, subject)
        if todo := [job for job in work if not Labelled.is_sound(stored[job.source])]:
            failed += _label(todo, stored, jobs, scheduler, verbose)
        failed, skipped = ([_from_above(top, text) for text in texts] for texts in (failed, skipped))
        if not (stored := {source: file for source, file in stored.items() if file.exists()}):
            raise HardaError(next(iter(failed), f"{path} holds no recordings. {' '.join(skipped[:3])}".strip()))

        facts = {"name": top.name, "model": run.name, "valid_hours": valid_hours, "still_minutes": still_minutes}
        facts |= {"faults": failed, "skipped": skipped, "event_classes": event_classes}
        wearers = (add_up(name, own, activities, event_classes, valid_hours) for name, own in _people(stored, top))
        days, warnings = _write(out, wearers, page.colours_of(activities), facts)
        for outdated in set((out / LABELLED).glob("*.npz*")) - set(stored.values()):
            outdated.unlink()
    for each in failed:
        warn(Message(f"Not counted: {each}", "skipped"))
    return Summary(out, days, failed, skipped, warnings)


def _refuse_taken(out: Path, subject: str, force: bool) -> None:
    earlier = head(out / LABELLED / _SUBJECT, 2**16).decode()
    if not (taken := [out / name for name in (*TABLES, REPORT) if (out / name).exists()]):
        return
    if not earlier:
        raise HardaError(f"{taken[0]} is not part of a summary, and is never replaced. Choose another --out.")
    if earlier != subject and not force:
        raise HardaError(f"{out} holds a summary of other recordings or another run. Pass --force to replace it.")


def _stored_paths(work: list[Job], out: Path) -> Iterator[Path]:
    """Each is named by a hash of all that shapes it."""
    for job in work[:1]:
        files = [job.run if job.run.is_file() else job.run / MODEL, *filter(None, [job.reading.get("study")])]
        shared = [__version__, job.reading, job.unknown, job.still_minutes]
        shared += [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
    for job in work:
        key = json.dumps([shared, job.source.version], sort_keys=True, default=str)
        yield out / LABELLED / f"{hashlib.sha256(key.encode()).hexdigest()[:20]}.npz"


def _label(todo: list[Job], stored: dict[Source, Path], jobs: int, scheduler: str | None, verbose: bool) -> list[str]:
    """Returns a sentence for each recording that failed."""
    failed = {}
    if len(todo) == 1 and not scheduler:
        todo, jobs = [replace(todo[0], verbose=verbose)], 1
    with progress_bar("recordings", len(todo), verbose) as report, watching_ctrl_c() as stop_if_asked:
        report(0, 0)
        outcomes = (
            run_on_cluster(label_recording, todo, scheduler) if scheduler else run_locally(label_recording, todo, jobs)
        )
        for done, (job, outcome) in enumerate(outcomes, 1):
            stop_if_asked()
            if isinstance(outcome, BaseException):
                stored[job.source].unlink(missing_ok=True)
                cause = str(outcome) if isinstance(outcome, HardaError) else repr(outcome)
                failed[job.source] = cause if job.source.name in cause else f"{job.source.name}: {cause}"
            else:
                write_whole(stored[job.source], outcome.to_bytes())
            report(0, done)
    return [failed[job.source] for job in todo if job.source in failed]


def _people(stored: dict[Source, Path], top: Path) -> Iterator[tuple[str, list[Labelled]]]:
    """A recording with no dates shares no days with any other, so beside others it stands under its own name."""
    sources = defaultdict(list)
    for source in stored:
        sources[source.person].append(source)
    for person, own in sources.items():
        recordings = {source.name: Labelled.load(stored[source]) for source in own}
        for each in recordings.values():
            each.warnings[:] = [(day, _from_above(top, text)) for day, text in each.warnings]
        if dated := [each for each in recordings.values() if is_dated(each)]:
            yield person, dated
        for name, each in recordings.items():
            if not is_dated(each):
                yield person if len(own) == 1 else name.partition("/")[2], [each]


def _from_above(top: Path, text: str) -> str:
    """A report is passed on to others, to whom the folders of this machine say nothing."""
    return text.replace(str(top), top.name)


def _write(
    out: Path, wearers: Iterator[Wearer], colours: dict[str, str], facts: dict[str, Any]
) -> tuple[pd.DataFrame, list[str]]:
    """A person at a time, since a cohort's minutes are many. Returns the days and the warnings."""
    days, sections, warnings = list[pd.DataFrame](), [], []
    with replacing_files(out, (*TABLES, REPORT)) as new, ExitStack() as opened:
        files = [opened.enter_context((new / name).open("wb")) for name in TABLES]
        for wearer in wearers:
            for file, table in zip(files, (wearer.days, wearer.minutes, wearer.events), strict=True):
                file.write(spreadsheet_text(table, header=not days).encode(errors="backslashreplace"))
            days.append(wearer.days)
            sections.append(shown := page.section(wearer, colours))
            warnings += [f"{wearer.name}: {text}" for text in shown["warnings"]]
            warnings += [f"{wearer.name}, {day['date']}: {text}" for day in shown["days"] for text in day["warnings"]]
        write_page(new / REPORT, "days.html", people=sections, activities=colours, **facts)
    return pd.concat(days, ignore_index=True), warnings
