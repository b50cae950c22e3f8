"""What the commands say of a folder of recordings: a summary of one screen, or the whole ledger."""

import json
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harda.cli import output
from harda.errors import HardaError

if TYPE_CHECKING:
    from harda.data.store import Dataset

_MOST_DOMAINS, _MOST_CLASSES, _MOST_LISTED = 4, 15, 60  # in a table, and in a list


def is_study(path: Path, reading: dict[str, Any]) -> bool:
    """Whether `inspect` has a study file to write, or a folder that is not one recording."""
    from harda.configs import check
    from harda.data.reading.layout import find_recordings
    from harda.data.reading.options import ReadOptions
    from harda.data.reading.tables import File

    if not path.exists():
        return False
    if "study" in reading and not Path(reading["study"]).exists():
        return True
    options = check(ReadOptions, reading, "Options")
    return File(path).is_folder and len(find_recordings(path, options, [], ask=lambda *_: None)) != 1


def inspect_folder(path: Path, options: dict[str, Any], as_json: bool, in_full: bool) -> None:
    """Read it as `prepare` would. A study file that does not exist yet is written, with any open questions in it."""
    from harda.data_prep.recordings import rehearse

    new = Path(options.pop("study")) if "study" in options and not Path(options["study"]).exists() else None
    try:
        prepared = rehearse(path, new, **options)
    except HardaError as error:
        if not new or not new.exists():
            raise
        print(json.dumps({"kind": "recordings", "questions": str(error).splitlines()[:-1]}) if as_json else error)
        return
    assert prepared.ledger
    if as_json:
        print(json.dumps({"kind": "recordings", "notes": prepared.notes, "ledger": prepared.ledger}, indent=2))
        return
    print(f"{path}: recordings")
    _print_ledger(prepared.ledger, prepared.notes, in_full)
    if new:
        print(f"\nWrote {new}. Correct what is wrong there, and pass --study {new}")


def print_dataset(dataset: "Dataset", in_full: bool = False) -> None:
    ledger, spec = dataset.ledger, dataset.info.spec
    if not ledger:
        output.print_dataset(dataset)
        return
    print(
        f"{dataset.path}: {dataset.counts().sum().sum()} windows of {spec.shape[0]} channels x {spec.shape[1]} samples "
        f"at {spec.rate_hz:g} Hz, one every {spec.stride}"
    )
    _print_ledger(ledger, dataset.info.notes, in_full)
    if not in_full:
        print(f"To see what became of each file: harda inspect {dataset.path} --ledger")


def _print_ledger(ledger: dict[str, Any], notes: Iterable[str], in_full: bool) -> None:
    from harda.data.recording import natural_order

    windows = Counter[tuple[str, str, str]]()
    for own in ledger["recordings"].values():
        for name, counts in own["windows"].items():
            windows.update({(own["domain"], name or "(unlabelled)", split): n for split, n in counts.items()})
    domains = sorted({own["domain"] for own in ledger["recordings"].values()}, key=natural_order)
    classes = list(dict.fromkeys(name for _, name, _ in windows))
    print()
    if in_full or (len(domains) <= _MOST_DOMAINS and len(classes) <= _MOST_CLASSES):
        columns = [(domain, split) for domain in domains for split in ("train", "test")]
        rows = [[windows[domain, name, split] for domain, split in columns] for name in classes]
        output.print_table(
            [
                ["", *(domain if split == "train" else "" for domain, split in columns)],
                ["class", *(split for _, split in columns)],
                *([name, *row] for name, row in zip(classes, rows, strict=True)),
                ["all", *map(sum, zip(*rows, strict=True))],
            ]
        )
    else:
        for place, (what, names) in enumerate({"domains": domains, "classes": classes}.items()):
            _say(f"{len(names)} {what}, with their train/test windows: {_totals(windows, place, names)}")
    print()
    for note in notes:
        _say(note)
    if in_full:
        _print_files(ledger)


def _totals(windows: Counter[tuple[str, str, str]], place: int, names: list[str]) -> str:
    from harda.data.reading.options import some

    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for key, count in windows.items():
        totals[key[place]][key[2]] += count
    return some([f"{name} {totals[name]['train']}/{totals[name]['test']}" for name in names], _MOST_LISTED)


def _print_files(ledger: dict[str, Any]) -> None:
    for name, own in ledger["recordings"].items():
        counts = [f"{label or '(unlabelled)'} {n['train']}/{n['test']}" for label, n in own["windows"].items()]
        print()
        _say(f"{name}: {own['seconds']:.1f} s of {own['domain']}; train/test windows: {', '.join(counts) or 'none'}")
        for file in own["files"]:
            dropped = [f"{count} dropped ({reason})" for reason, count in file["dropped"].items()]
            rows = " + ".join([f"{file['rows_read']} rows read = {file['rows_used']} used", *dropped])
            _say("; ".join([f"  {file['file']}: {file['rate_hz']:g} Hz", rows, *file["notes"]]))
    print()
    for skipped in ledger["skipped"]:
        _say(f"Skipped {skipped}.")


def _say(text: str) -> None:
    print(textwrap.fill(text, 120, subsequent_indent="    ", break_on_hyphens=False, break_long_words=False))
