"""The ledger: every file, row, label and class that went in either ends in windows or is named with the reason."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harda.data.reading.options import some
from harda.data.reading.study import Study
from harda.data.recording import Part, Recording, class_key
from harda.data.splits import fingerprint
from harda.data.windows import window_labels, window_starts

MAJORITY = 0.5  # of a window's samples must have its label
_MOST_INFERRED = 12  # in the summary
_MUCH_LOST = 0.2  # of a file's rows


class Ledger:
    """Is told of each recording and its parts, for windows of `length` samples that start `stride` apart."""

    def __init__(self, study: Study, length: int, stride: int) -> None:
        self.study, self.length, self.stride = study, length, stride
        self.recordings: dict[str, dict[str, Any]] = {}
        self._people: dict[str, set[str]] = defaultdict(set)
        self._copies: dict[bytes, list[str]] = defaultdict(list)
        self._hashes: dict[str, np.ndarray] = {}
        self._held: dict[str, list[str]] = {}

    def add(self, domain: str, person: str, hashes: np.ndarray, recording: Recording) -> None:
        assert recording.rate_hz
        self.recordings[recording.name] = {
            "domain": domain,
            "seconds": len(recording.signal) / recording.rate_hz,
            "files": list(map(asdict, recording.reports)),
            "windows": {name: {"train": 0, "test": 0} for name in recording.classes},
        }
        self._people[domain].add(person)
        self._copies[fingerprint(recording)].append(recording.name)
        self._hashes[recording.name] = hashes

    def count(self, part: Part) -> Part:
        """Windows with no label count under ""."""
        recording, windows = part.recording, self.recordings[part.recording.name]["windows"]
        starts = window_starts(recording, self.length, self.stride)
        for code, count in Counter(window_labels(recording.labels, starts, self.length, MAJORITY).tolist()).items():
            windows.setdefault([*recording.classes, ""][code], {"train": 0, "test": 0})[part.split] += count
        return part

    def record(self) -> dict[str, Any]:
        """The whole, for the data set to keep."""
        return {"recordings": self.recordings, "skipped": self.study.skipped}

    def check(self) -> None:
        """Ask about what would change a result: a class that is lost whole, and a file that joins others."""
        windows = self._windows()
        short = {name for name, own in self.recordings.items() if not _count(own)}
        whole = {key for name in short if len(keys := self._classes(name)) == 1 for key in keys}
        lost = sorted(whole - set(windows.query("train + test > 0")["key"]))
        if lost or len(short) > len(self.recordings) / 2:
            seconds = np.median([self.recordings[name]["seconds"] for name in short])
            self.study.ask(
                f"{len(short)} of {len(self.recordings)} recordings{f', and all of {some(lost, 4)},' if lost else ''} "
                f"have no stretch as long as a window; they last about {seconds:.2g} s in all. "
                "Shorten the --window, raise --max-gap, or leave them out with --skip."
            )
        self._held = self._holders()
        for name, held in ((name, held) for name, held in self._held.items() if len(held) > 1):
            self.study.ask(
                f"{name} holds the samples of {some(held, 3)}, which would both train and test. "
                f"Leave out one side, as with --skip '{Path(name).name}'."
            )

    def _classes(self, name: str) -> set[str]:
        return set(map(class_key, self.recordings[name]["windows"])) - {""}

    def _holders(self) -> dict[str, list[str]]:
        """For each recording that holds most of the samples of shorter ones, those."""
        hashes = [self._hashes[first] for first, *_ in self._copies.values()]
        names, sizes = [first for first, *_ in self._copies.values()], np.array(list(map(len, hashes)))
        table = pd.DataFrame({"part": np.repeat(range(len(names)), sizes), "hash": np.concatenate(hashes)})
        table = table[table.groupby("hash")["part"].transform("size").between(2, 4)]
        shared = table.merge(table.rename(columns={"part": "whole"})).value_counts(["whole", "part"]).sort_index()
        held = defaultdict(list)
        for (whole, part), count in shared.items():
            if sizes[whole] > sizes[part] and count > max(sizes[part] / 2, 2):
                held[names[whole]].append(names[part])
        return held

    def _windows(self) -> pd.DataFrame:
        rows = [
            (own["domain"], name, class_key(name), counts["train"], counts["test"])
            for own in self.recordings.values()
            for name, counts in own["windows"].items()
        ]
        table = pd.DataFrame(rows, columns=["domain", "name", "key", "train", "test"])
        return table.groupby(["domain", "name", "key"], sort=False, as_index=False).sum()

    def summary(self) -> list[str]:
        """Of one screen, however large the folder: what was read, how, and last what may be wrong."""
        files = [file for own in self.recordings.values() for file in own["files"]]
        read, used = (sum(file[key] for file in files) for key in ("rows_read", "rows_used"))
        reasons = sum((Counter(file["dropped"]) for file in files), Counter[str]())
        why = f" ({', '.join(f'{count} {reason}' for reason, count in reasons.most_common())})" if reasons else ""
        notes = [f"{len(self.recordings)} recording(s): {read} rows read = {used} used + {read - used} dropped{why}."]
        if self.study.skipped:
            notes.append(f"Skipped {_by_reason(self.study.skipped)}.")
        notes += [f"Inferred: {_inferred(files)}.", *self.study.notes]
        notes += [f"Warning: {each}" for each in (*self._losses(files), *self._class_warnings())]
        return sorted(notes, key=lambda note: note.startswith("Warning"))

    def _losses(self, files: list[dict[str, Any]]) -> Iterator[str]:
        if lossy := [file["file"] for file in files if _lost(file) > _MUCH_LOST * file["rows_read"]]:
            yield f"over {_MUCH_LOST:.0%} of the rows were dropped from {some(lossy, 3)}."
        if short := [name for name, own in self.recordings.items() if not _count(own)]:
            yield f"{some(short, 3)} gives no window: no stretch of it is as long as one (--window, --max-gap)."
        copies = [f"{name} is a copy of {first}" for first, *others in self._copies.values() for name in others]
        copies += [f"{name} holds a copy of {held[0]}" for name, held in self._held.items()]
        if copies:
            yield f"{some(copies, 2)}. A score on one says nothing if the other trains (--skip)."
        if mixed := [f"{name} holds {len(own)} people" for name, own in self._people.items() if len(own - {""}) > 1]:
            yield f"{some(mixed, 3)}. To make each a domain, pass --domain-column."

    def _class_warnings(self) -> Iterator[str]:
        windows, domains = self._windows(), list(self._people)
        tested = set(windows.query("test > 0")["domain"])
        if untested := [name for name in domains if name not in tested]:
            yield f"there is no test data in {some(untested, 4)}, so nothing can be scored there (--split, --test)."
        labelled = windows[windows["key"] != ""]
        for rule, what in {
            "train + test == 0": "no window is mostly {}, so it is neither learned nor scored (--window).",
            "train == 0 and test > 0": "there is only test data of {}, so it is not learned there (--split, --test).",
            "test == 0 and train > 0 and domain in @tested": "there is no test data of {}, so it is not scored there.",
        }.items():
            rows = labelled.query(rule, local_dict={"tested": tested}).groupby("name", sort=False)["domain"]
            if lacking := [f"{name} (in {some(list(own), 2)})" for name, own in rows]:
                yield what.format(some(lacking, 8))
        classes = {domain: set(own) for domain, own in labelled.groupby("domain")["key"]}
        uses = Counter(key for own in classes.values() for key in own)
        if len(classes) > 1 and (
            apart := [name for name, own in classes.items() if max(uses[key] for key in own) == 1]
        ):
            yield f"no other domain has any class of {some(apart, 4)} (--pattern, --rename)."
        if classes and (bare := [name for name in domains if name not in classes]):
            yield f"no labels were found in {some(bare, 4)}, which can only be a target (--labels, --pattern)."
        bare_keys = Counter(re.sub(r"[\W_]|s$", "", key) for key in uses)
        if alike := [key for key in uses if bare_keys[re.sub(r"[\W_]|s$", "", key)] > 1]:
            yield f"{some(sorted(alike), 6)} are different classes, though spelled almost alike (--rename)."
        if len(uses) == 1:
            yield f"{labelled['name'].iloc[0]} is the only class, and a source needs two (--labels, --pattern)."


def _count(recording: dict[str, Any]) -> int:
    return sum(sum(counts.values()) for counts in recording["windows"].values())


def _lost(file: dict[str, Any]) -> int:
    return sum(count for reason, count in file["dropped"].items() if reason not in ("blank", "repeated time"))


def _by_reason(skipped: list[str]) -> str:
    alike = defaultdict(list)
    for each in skipped:
        alike[each.rpartition(" (")[2]].append(each)
    return some([some(own, 2) for own in alike.values()], 6)


def _inferred(files: list[dict[str, Any]]) -> str:
    """Notes that differ only in their numbers or their label file are one, and guesses are never cut off."""
    alike = defaultdict(list)
    for file in files:
        for note in file["notes"]:
            alike[re.sub(r"[\d.]*\d|(?<=^labels from ).*(?=, .* cover)", "", note)].append(note)
    shown = sorted(alike.values(), key=lambda notes: ("guess" not in notes[0], -len(notes)))
    texts = [
        notes[0] + ("" if len(notes) >= len(files) else f" [{len(notes)} of {len(files)} files]") for notes in shown
    ]
    more = f"; and {len(texts) - _MOST_INFERRED} more" if len(texts) > _MOST_INFERRED else ""
    return "; ".join(texts[:_MOST_INFERRED]) + more
