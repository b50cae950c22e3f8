"""Results as plain text on standard output."""

import itertools
import json
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from harda.data.store import Dataset
    from harda.workflows.run import Run

_WIDTH, _DOMAINS_A_TABLE, _MOST_LISTED = 120, 4, 24


def print_table(rows: Sequence[Sequence[object]], file: TextIO | None = None) -> None:
    """The first column flush left, the others flush right. A table that is too wide goes on below."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    fitting = max(
        sum(widths[0] + total <= _WIDTH for total in itertools.accumulate(width + 2 for width in widths[1:])), 1
    )
    for first, *others in cells:
        print("  ".join([first.ljust(widths[0]), *map(str.rjust, others[:fitting], widths[1:])]).rstrip(), file=file)
    if fitting < len(widths) - 1:
        print(file=file)
        print_table([[row[0], *row[1 + fitting :]] for row in cells], file)


def print_dataset(dataset: "Dataset") -> None:
    spec, counts = dataset.info.spec, dataset.counts()
    extent = " x ".join(map(str, spec.shape[1:])) + (" pixels" if spec.modality == "image" else " samples")
    rate = f" at {spec.rate_hz:g} Hz" if spec.rate_hz else ""
    stride = f", one every {spec.stride}" if spec.stride else ""
    print(f"{dataset.path}: {counts.sum().sum()} windows of {spec.shape[0]} channels x {extent}{rate}{stride}")
    for first in range(0, len(dataset.domains), _DOMAINS_A_TABLE):
        part = counts[dataset.domains[first : first + _DOMAINS_A_TABLE]]
        print()
        print_table(
            [
                ["", *(domain if split == "train" else "" for domain, split in part.columns)],
                ["class", *(split for _, split in part.columns)],
                *part.itertuples(),
                ["all", *part.sum()],
            ]
        )
    if dataset.info.notes:
        print()
    for note in dataset.info.notes:
        print(textwrap.fill(note, _WIDTH, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False))


def print_run(run: "Run", as_json: bool) -> None:
    if as_json:
        metrics = {key: value for key, value in run.metrics.items() if key != "losses"}
        print(json.dumps({"run": str(run.path), **metrics}, indent=2))
        return
    if "wearers" in run.metrics:  # of the demo
        _print_wearers(run.metrics["wearers"])
        _print_verdict(run.metrics["verdict"])
        return
    settings, scores = run.model.settings_, run.metrics.get("scores")
    members = len(run.model.info_.members)
    networks = f"an ensemble of {members} members" if members > 1 else "one network"
    print(f"{run.path}: {networks}, recipe {settings.recipe}, method {settings.method}, backbone {settings.backbone}")
    for remark in run.metrics.get("remarks", ()):
        print(textwrap.fill(remark, _WIDTH))
    if run.target is None:
        _print_held_out(run.metrics.get("held_out"))
        _print_run_events(run)
        return
    if not scores:
        print(f"{run.target} has no test windows labelled with the source's classes, so there is no score.")
        _print_run_events(run)
        _print_caveats(run.metrics)
        return
    print(f"Scores on {run.metrics['test_windows']} test windows of {run.target}:\n")
    print_scores(scores, settings.method, run.metrics.get("baseline"), run.model.info_.given_labels)
    _print_run_events(run)
    if verdict := run.metrics.get("verdict"):
        _print_verdict(verdict)
    _print_caveats(run.metrics)


def _print_verdict(verdict: dict[str, Any]) -> None:
    print("", textwrap.fill(f"{verdict['headline']} {verdict['reason']}", _WIDTH), sep="\n")


def _print_wearers(wearers: dict[str, dict[str, Any]]) -> None:
    rows = [[name, own["arm"], f"{own['shipped']:.3f}", f"{own['calibrated']:.3f}"] for name, own in wearers.items()]
    print("\nWeighted F1 on each new wearer's later windows, which calibration did not see:\n")
    print_table([["wearer", "arm", "as shipped", "calibrated"], *rows])


def _print_run_events(run: "Run") -> None:
    from harda.report.events import point_in_words

    info = run.model.info_
    if _print_events(run.metrics, info.settings.method, info.given_labels) or info.events:
        print("", textwrap.fill(point_in_words(info.events), _WIDTH), sep="\n")


def _print_events(metrics: dict[str, Any], method: str, given_labels: int) -> bool:
    """Whether there were any event scores to print."""
    from harda.report.events import event_scores
    from harda.scores import titles

    if scores := event_scores(metrics, titles(method, given_labels=given_labels)):
        print("", textwrap.fill(scores.heading, _WIDTH), "", sep="\n")
        print_table(scores.grid)
    return scores is not None


def _print_held_out(held_out: dict[str, Any] | None) -> None:
    from harda.report.rehearsal import rehearsal_of
    from harda.scores import shown_metrics

    if not held_out:
        print("There is no estimate of its score on a new person. That takes two sources or more, and --folds above 0.")
        return
    print(
        f"What to expect on a new person, from {held_out['folds']} more models that each had some sources held out:\n"
    )
    rows = [*held_out["domains"].items(), ("mean", held_out["mean"]), ("majority class", held_out["majority"])]
    columns = shown_metrics(held_out["domains"].values())
    print_table(
        [["held out", *columns.values()], *([name, *(f"{row[key]:.3f}" for key in columns)] for name, row in rows)]
    )
    if rehearsal := rehearsal_of(held_out):
        print("", textwrap.fill(rehearsal.sentence, _WIDTH), "", sep="\n")
        print_table(rehearsal.people)
        print()
        print_table(rehearsal.recall)


def _print_caveats(metrics: dict[str, Any]) -> None:
    for caveat in metrics.get("caveats", ()):
        print("", textwrap.fill(f"Warning: {caveat}", _WIDTH, break_long_words=False, break_on_hyphens=False), sep="\n")


def print_scores(scores: dict[str, dict[str, float]], method: str, baseline: str | None, given_labels: int) -> None:
    from harda.scores import shown_metrics, titles

    names, metrics = titles(method, baseline, given_labels), shown_metrics(scores.values())
    rows = [[names[name], *(f"{row[metric]:.3f}" for metric in metrics)] for name, row in scores.items()]
    print_table([["model", *metrics.values()], *rows])


def print_facts(path: object, facts: dict[str, Any]) -> None:
    """What `harda inspect` found, a line a fact."""
    print(f"{path}: {facts['kind']}")
    for key, value in facts.items():
        if key == "scores":
            print()
            print_scores(value, facts["method"], facts.get("baseline"), facts.get("given_labels", {}).get("windows", 0))
        elif key == "held_out":
            print()
            _print_held_out(value)
        elif key in ("events", "operating_point"):
            _print_events({key: value}, facts["method"], facts.get("given_labels", {}).get("windows", 0))
        elif key == "verdict":
            _print_verdict(value)
        elif key == "wearers":
            _print_wearers(value)
        elif key == "files":
            for file in value:
                reasons = f" ({_text(file['dropped'])})" * bool(file["dropped"])
                dropped = file["rows_read"] - file["rows_used"]
                print(
                    f"\n{file['file']}: {_text(file['rate_hz'])} Hz"
                    if file["rate_hz"]
                    else f"\n{file['file']}: no rate"
                )
                print(f"  {file['rows_read']} rows read = {file['rows_used']} used + {dropped} dropped{reasons}")
                print(*(f"  {note}\n" for note in file["notes"]), sep="", end="")
        elif key != "kind":
            print(textwrap.fill(_text(value), _WIDTH, initial_indent=f"  {key:14} ", subsequent_indent=" " * 17))


def _text(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_text(each)}" for key, each in value.items()) or "none"
    if isinstance(value, list | tuple):
        shown = [f"({_text(each)})" if isinstance(each, dict) else _text(each) for each in value[:_MOST_LISTED]]
        return (", ".join(shown) + f" and {len(value) - _MOST_LISTED} more" * (len(value) > _MOST_LISTED)) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "unknown" if value in (None, "") else f"{round(value, 3):.13g}" if isinstance(value, float) else str(value)
