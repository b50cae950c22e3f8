"""From a benchmark's cells to its tables: the rows, their means, how they compare, and what a reader must be told."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from harda.configs.benchmark import MAJORITY, ORACLE
from harda.evaluation import tuning
from harda.evaluation.benchmark import Results
from harda.evaluation.caveats import caveats
from harda.evaluation.cells import NO_LABELS, SMOOTHED, Scores
from harda.evaluation.comparison import LEVEL, compare, fewest_pairs
from harda.evaluation.layout import Entry
from harda.scores import EVENT_METRICS, METRICS, TITLES

MEAN = "mean"
ORACLE_TITLE = "oracle (trained on target labels)"
_MIXES = {"idle": "padded until four fifths are its stillest class", "half": "cut down to every other class"}


@dataclass(frozen=True)
class Line:
    """A line of the table. A tuned row has one for each rule, and a row that smooths has another for that."""

    name: str
    entry: Entry
    scores: dict[tuple[str, int], Scores]  # by pair and seed; empty where the cell failed
    competes: bool  # whether it is ranked and tested
    trials: list[dict[str, Any]] = field(default_factory=list)  # what its rule saw of each candidate


@dataclass(frozen=True)
class Ranking:
    reference: str  # the row that the others are tested against
    scores: pd.DataFrame  # a row a method and a column a pair: the mean over seeds
    table: pd.DataFrame  # see `compare`
    notes: list[str]


@dataclass(frozen=True)
class Tables:
    title: str
    cells: pd.DataFrame  # a row for each method, pair and seed, with every metric
    summary: pd.DataFrame  # method, pair, metric, mean, sd, published
    columns: dict[str, str]  # the headline metric of each pair, and of the mean if they share one
    notes: list[str]
    differences: dict[str, str]  # for the rows whose settings are not the table's own
    trials: pd.DataFrame  # a row for each tuned method, rule, pair, seed and candidate
    ranking: Ranking | None

    @property
    def headline(self) -> pd.DataFrame:
        return self.summary[self.summary["metric"] == self.summary["pair"].map(self.columns)]


def tabulate(results: Results) -> Tables:
    lines = [line for entry in results.entries for line in _lines(entry, results)]
    records = [
        {"method": line.name, "pair": pair, "seed": seed, **scores}
        for line in lines
        for (pair, seed), scores in line.scores.items()
    ]
    has_events = "event_f1" in results.metrics.values() or any("event_f1" in record for record in records)
    of_events = EVENT_METRICS if has_events else ()
    cells = pd.DataFrame(records, columns=["method", "pair", "seed", *METRICS, "seconds", *of_events])
    columns = {str(pair): metric for pair, metric in results.metrics.items()}
    if len(columns) > 1 and len(metrics := set(columns.values())) == 1:
        columns[MEAN] = metrics.pop()
    published = _published(results, columns)
    summary = pd.DataFrame(
        [*_means(cells, list(results.datasets)), *published],
        columns=["method", "pair", "metric", "mean", "sd", "published"],
    )
    return Tables(
        title=(results.benchmark.title or "Benchmark")
        + (", with given labels" if results.benchmark.target_labels else ""),
        cells=cells,
        summary=summary,
        columns=columns,
        notes=list(filter(None, _notes(results, bool(published)))),
        differences={line.name: text for line in lines if (text := _differences(line, lines))},
        trials=pd.DataFrame([trial for line in lines for trial in line.trials]),
        ranking=_ranking(results, lines, summary),
    )


def short(pair: str) -> str:
    return re.sub(r"\bsubject(?=\d)", "", pair).replace(">", "→")


def _lines(entry: Entry, results: Results) -> Iterator[Line]:
    for line in _tuned_lines(entry, results) if entry.is_tuned else [_plain_line(entry)]:
        is_given = any(cell.labels for cell in entry.candidates[0].cells.values())
        yield replace(line, name=f"{line.name}, with given labels") if is_given else line
        # Each in a line of its own: published figures have no smoothing, and a gain from labels needs its baseline.
        for prefix, title in (
            (SMOOTHED, "with given labels, smoothed" if is_given else "smoothed"),
            (NO_LABELS, "with no given labels"),
        ):
            own = {
                place: {metric: scores[key] for metric in TITLES if (key := prefix + metric) in scores}
                for place, scores in line.scores.items()
            }
            if any(scores.keys() >= {*results.metrics.values()} for scores in own.values()):
                yield Line(f"{line.name}, {title}", entry, own, competes=False)


def _plain_line(entry: Entry) -> Line:
    name, cells = entry.row.name, entry.candidates[0].cells
    if entry.method == ORACLE:  # whatever the file calls it, the table must say what it is
        name = ORACLE_TITLE if name == ORACLE else f"{name}: {ORACLE_TITLE}"
    scores = {place: outcome.scores if (outcome := cell.stored()) else {} for place, cell in cells.items()}
    return Line(name, entry, scores, competes=entry.method not in (MAJORITY, ORACLE))


def _tuned_lines(entry: Entry, results: Results) -> Iterator[Line]:
    """Each rule chooses anew for each pair and seed. Only the first rule that needs no target labels competes."""
    rules, metrics = results.benchmark.choose_by, results.metrics
    outcomes = [{place: cell.stored() for place, cell in each.cells.items()} for each in entry.candidates]
    for rule in rules:
        competes = rule == next((each for each in rules if each != "oracle"), None)
        line = Line(f"{entry.row.name} ({tuning.TITLES[rule]})", entry, {}, competes)
        for pair, seed in ((pair, seed) for pair in metrics for seed in range(results.benchmark.seeds)):
            line.scores[str(pair), seed] = {}
            merits = tuning.merits(rule, outcomes, pair, seed, metrics) or []
            for index, merit in enumerate(merits):
                scores = outcome.scores if (outcome := outcomes[index][str(pair), seed]) else {}
                chosen = index == merits.index(max(merits))
                if chosen:
                    line.scores[str(pair), seed] = scores
                place = {"method": entry.row.name, "rule": rule, "pair": str(pair), "seed": seed}
                found = {"merit": merit[0], "chosen": chosen, "score": scores.get(metrics[pair])}
                line.trials.append(place | {"values": _listed(entry.candidates[index].values)} | found)
        yield line


def _means(cells: pd.DataFrame, pairs: list[str]) -> Iterator[tuple[str, str, str, float, float, bool]]:
    """A failed cell leaves its pair and the mean blank: an average of the others would not compare."""
    for method, own in cells.groupby("method", sort=False):
        for metric in cells.columns.intersection(list(TITLES)):
            by_seed = own.pivot(index="seed", columns="pair", values=metric)[pairs]
            for pair, values in [*by_seed.items(), (MEAN, by_seed.mean(axis=1, skipna=False))]:
                yield method, pair, metric, values.mean(skipna=False), values.std(skipna=False), False


def _published(results: Results, columns: Mapping[str, str]) -> list[tuple[str, str, str, float, float, bool]]:
    rows = []
    for paper in () if results.benchmark.target_mix or results.benchmark.target_labels else results.benchmark.published:
        fitting = {pair for pair, dataset in results.datasets.items() if dataset.info.protocol == paper.protocol}
        scores = {pair: value for pair, value in paper.scores.items() if pair in fitting}
        if paper.mean is not None and MEAN in columns and len(fitting) == len(results.benchmark.pairs):
            scores[MEAN] = paper.mean
        name = f"published: {paper.name}"
        rows += [(name, pair, columns[pair], value, float("nan"), True) for pair, value in scores.items()]
    return rows


def _differences(line: Line, lines: list[Line]) -> str:
    """What a row says of itself, its steps where that led to other ones than the table's, and what it tunes."""
    entry, own = line.entry, dict(line.entry.differences)
    steps = _steps(next(each for each in lines if each.entry is entry))
    usual = next((found for each in lines if not each.entry.differences and (found := _steps(each))), steps)
    if own and any(usual.get(pair, count) != count for pair, count in steps.items()):
        low, high = min(steps.values()), max(steps.values())
        own["steps"] = f"{low:g}" if low == high else f"{low:g} to {high:g}"
    for key in entry.candidates[0].values if entry.is_tuned else ():
        own[key] = " or ".join(dict.fromkeys(str(each.values[key]) for each in entry.candidates))
    return _listed(own)


def _steps(line: Line) -> dict[str, float]:
    return {pair: scores["steps"] for (pair, _), scores in line.scores.items() if "steps" in scores}


def _listed(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} {value}" for key, value in values.items())


def _ranking(results: Results, lines: list[Line], summary: pd.DataFrame) -> Ranking | None:
    """Of the lines that have every pair. The reference is the file's `against`, or else the last of them."""
    metrics = {str(pair): metric for pair, metric in results.metrics.items()}
    headline = summary[summary["metric"] == summary["pair"].map(metrics)]
    rows = {line.entry.row.name: line.name for line in lines if line.competes}
    scores = headline.pivot(index="method", columns="pair", values="mean").loc[list(rows.values()), list(metrics)]
    scores = scores.dropna()
    if min(scores.shape) < 2:
        return None
    named = rows.get(results.benchmark.against or "")
    reference, tests = named if named in scores.index else scores.index[-1], len(scores) - 1
    notes = [
        f"Each of the {len(metrics)} pairs counts once, as its mean over the seeds. Rank 1 is the best. The other "
        f"columns compare a row with {reference}: p is from Wilcoxon's two-sided signed-rank test, and the corrected "
        f"p is Holm's for {tests} {'tests' if tests > 1 else 'test'}. Below {LEVEL} it shows a difference."
    ]
    if len(metrics) < fewest_pairs(tests):
        notes.append(f"These pairs are too few to show any difference: that takes at least {fewest_pairs(tests)}.")
    elif len({pair.target for pair in results.metrics}) < len(metrics):
        notes.append("Some pairs share a target, so they are not quite independent and p may be too small.")
    return Ranking(str(reference), scores, compare(scores, str(reference)), notes)


def _notes(results: Results, has_published: bool) -> Iterator[str]:
    benchmark, metrics = results.benchmark, results.metrics
    files = ", ".join(sorted({dataset.path.name for dataset in results.datasets.values()}))
    spread = f"mean ± standard deviation over {benchmark.seeds} seeds" if benchmark.seeds > 1 else "one seed"
    if len(kinds := set(metrics.values())) == 1:
        what = TITLES[kinds.pop()]
    else:
        what = ", ".join(f"{TITLES[metric]} for {short(str(pair))}" for pair, metric in metrics.items())
    yield f"Scores are {what} on the target's test windows in {files}: {spread}."
    yield benchmark.note
    for pair in metrics:
        for caveat in caveats(results.datasets[str(pair)], pair.source, pair.target):
            yield f"{short(str(pair))}: {caveat}"
    if any(entry.is_tuned for entry in results.entries):
        yield from (f"“{tuning.TITLES[rule]}” takes {tuning.MEANINGS[rule]}." for rule in benchmark.choose_by)
    if benchmark.target_mix:
        yield f"The target's train windows were {_MIXES[benchmark.target_mix]}. The scores are on all its test windows."
    if count := benchmark.target_labels:
        first = "its first train window" if count == 1 else f"its first {count} train windows"
        which = "all its train windows" if count == "all" else f"{first} of each class"
        yield f"Every method that adapts was then given the target's labels of {which}."
    if any(pair.of_all for pair in metrics):
        yield "Each domain is the target in turn, and all the others are its sources."
    if absent := [short(str(pair)) for pair in benchmark.pairs if pair not in metrics]:
        yield f"Not run, as the data lacks their domains: {', '.join(absent)}."
    if benchmark.published and not has_published:
        yield "Published figures are left out: this is not their data and protocol."
