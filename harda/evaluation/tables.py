"""A benchmark's results as Markdown, CSV and LaTeX. Names from the user stay text in each."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from harda.evaluation.benchmark import Results
from harda.evaluation.caveats import caveats
from harda.evaluation.cells import SMOOTHED
from harda.evaluation.scores import METRICS
from harda.files import spreadsheet_text, write_whole
from harda.report import write_page

MEAN = "mean"
_MIXES = {"idle": "padded until four fifths are its stillest class", "half": "cut down to every other class"}
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}"}
_LATEX |= {">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}", "±": r"$\pm$", "→": r"$\to$", "\n": " "}
_LATEX |= {sign: f"\\{sign}" for sign in "&%$#_{}"}


@dataclass(frozen=True)
class Tables:
    title: str
    cells: pd.DataFrame  # a row for each method, pair and seed, with every metric
    summary: pd.DataFrame  # method, pair, metric, mean, sd, published
    columns: dict[str, str]  # the headline metric of each pair, and of the mean if they share one
    notes: list[str]
    differences: dict[str, str]  # for the rows whose settings are not the table's own

    @property
    def headline(self) -> pd.DataFrame:
        return self.summary[self.summary["metric"] == self.summary["pair"].map(self.columns)]

    def grid(self) -> list[list[str]]:
        """The headline metric, as a header and a row for each method."""
        header, *rows = _grid(self.headline, "pair", {pair: _short(pair) for pair in self.columns})
        if not self.differences:
            return [header, *rows]
        return [[*header, "other settings"], *([*row, self.differences.get(row[0], "")] for row in rows)]

    def markdown(self) -> str:
        means = self.summary[(self.summary["pair"] == MEAN) & ~self.summary["published"]]
        blocks = [
            f"## {_markdown(self.title)}",
            _markdown_table(self.grid()),
            "Every metric, as the mean over the pairs:",
        ]
        blocks += [_markdown_table(_grid(means, "metric", METRICS)), *map(_markdown, self.notes)]
        return "\n\n".join(blocks) + "\n"

    def latex(self) -> str:
        grid = self.grid()
        header, *rows = (" & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\" for row in grid)
        comments = [f"% {' '.join(line.split())}" for line in (self.title, *self.notes)]
        begin = rf"\begin{{tabular}}{{l{'r' * (len(grid[0]) - 1)}}}"
        return "\n".join([*comments, begin, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""])

    def write(self, out: Path) -> None:
        write_whole(out / "table.md", self.markdown())
        write_whole(out / "table.tex", self.latex())
        write_whole(out / "table.csv", spreadsheet_text(self.summary))
        write_whole(out / "cells.csv", spreadsheet_text(self.cells))
        pairs = sorted(self.columns, key=lambda pair: pair != MEAN)
        charts = {_short(pair): self.headline[self.headline["pair"] == pair].to_dict("records") for pair in pairs}
        notes = [*self.notes, *(f"{row}: {text}." for row, text in self.differences.items())]
        write_page(out / "report.html", "benchmark.html", title=self.title, notes=notes, charts=charts)


def tabulate(results: Results) -> Tables:
    benchmark = results.benchmark
    records = []
    smoothed_rows = {cell.row for cell, scores in results.scores if f"{SMOOTHED}accuracy" in (scores or {})}
    for cell, scores in results.scores:
        place, scores = {"pair": str(cell.pair), "seed": cell.settings.seed}, scores or {}
        records.append({"method": cell.row, **place, **scores})
        if cell.row in smoothed_rows:  # in a row of its own, since published figures have no smoothing
            own = {metric: scores.get(f"{SMOOTHED}{metric}") for metric in METRICS}
            records.append({"method": f"{cell.row}, smoothed", **place, **own})
    cells = pd.DataFrame(records, columns=["method", "pair", "seed", *METRICS, "steps", "seconds"])
    rows = []
    for method, own in cells.groupby("method", sort=False):
        for metric in METRICS:
            # A failed cell leaves its pair and the mean blank: an average of the others would not compare.
            by_seed = own.pivot(index="seed", columns="pair", values=metric)[list(results.datasets)]
            for pair, values in [*by_seed.items(), (MEAN, by_seed.mean(axis=1, skipna=False))]:
                rows.append((method, pair, metric, values.mean(skipna=False), values.std(skipna=False), False))
    columns = {str(pair): pair.metric or benchmark.metric for pair in benchmark.pairs if str(pair) in results.datasets}
    metrics = list(dict.fromkeys(columns.values()))
    if len(columns) > 1 and len(metrics) == 1:
        columns[MEAN] = metrics[0]
    published = [] if benchmark.target_mix else _published(results, columns)
    summary = pd.DataFrame(rows + published, columns=["method", "pair", "metric", "mean", "sd", "published"])

    files = ", ".join(sorted({dataset.path.name for dataset in results.datasets.values()}))
    spread = f"mean ± standard deviation over {benchmark.seeds} seeds" if benchmark.seeds > 1 else "one seed"
    what = ", ".join(f"{METRICS[metric]} for {_short(pair)}" for pair, metric in columns.items())
    what = what if len(metrics) > 1 else METRICS[metrics[0]]
    notes = [f"Scores are {what} on the target's test windows in {files}: {spread}.", benchmark.note]
    for pair in (pair for pair in benchmark.pairs if str(pair) in results.datasets):
        notes += [
            f"{_short(str(pair))}: {each}" for each in caveats(results.datasets[str(pair)], pair.source, pair.target)
        ]
    if benchmark.target_mix:
        notes.append(
            f"The target's train windows were {_MIXES[benchmark.target_mix]}. The scores are on all its test windows."
        )
    if absent := [str(pair) for pair in benchmark.pairs if str(pair) not in results.datasets]:
        notes.append(f"Not run, as the data lacks their domains: {', '.join(map(_short, absent))}.")
    if benchmark.published and not published:
        notes.append("Published figures are left out: this is not their data and protocol.")
    title = benchmark.title or "Benchmark"
    return Tables(
        title,
        cells.drop(columns="steps"),
        summary,
        dict(columns),
        list(filter(None, notes)),
        _differences(results, cells),
    )


def _differences(results: Results, cells: pd.DataFrame) -> dict[str, str]:
    """What each row says of itself, and its steps where another recipe or backbone led to other ones."""
    steps = cells.groupby(["method", "pair"], sort=False)["steps"].first().dropna().astype(int).unstack()
    alike = [row for row, own in results.differences.items() if not own and row in steps.index]
    texts = {}
    for row, own in results.differences.items():
        if own and alike and row in steps.index and not steps.loc[row].equals(steps.loc[alike[0]]):
            low, high = steps.loc[row].min(), steps.loc[row].max()
            own = {**own, "steps": f"{low:g}" if low == high else f"{low:g} to {high:g}"}
        if own:
            texts[row] = texts[f"{row}, smoothed"] = ", ".join(f"{key} {value}" for key, value in own.items())
    return {row: text for row, text in texts.items() if row in set(cells["method"])}


def _published(results: Results, columns: Mapping[str, str]) -> list[tuple[str, str, str, float, float, bool]]:
    rows = []
    for paper in results.benchmark.published:
        fitting = {pair for pair, dataset in results.datasets.items() if dataset.info.protocol == paper.protocol}
        scores = {pair: value for pair, value in paper.scores.items() if pair in fitting}
        if paper.mean is not None and MEAN in columns and len(fitting) == len(results.benchmark.pairs):
            scores[MEAN] = paper.mean
        name = f"published: {paper.name}"
        rows += [(name, pair, columns[pair], value, float("nan"), True) for pair, value in scores.items()]
    return rows


def _grid(summary: pd.DataFrame, column: str, titles: dict[str, str]) -> list[list[str]]:
    rows = [["method", *titles.values()]]
    for method, own in summary.groupby("method", sort=False):
        figures = {key: _figure(mean, sd) for key, mean, sd in own[[column, "mean", "sd"]].to_numpy()}
        rows.append([method, *(figures.get(key, "") for key in titles)])
    return rows


def _figure(mean: float, sd: float) -> str:
    return "failed" if pd.isna(mean) else f"{mean:.3f}" if pd.isna(sd) else f"{mean:.3f} ± {sd:.3f}"


def _short(pair: str) -> str:
    return re.sub(r"\bsubject(?=\d)", "", pair).replace(">", "→")


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))


def _markdown_table(grid: list[list[str]]) -> str:
    header, *rows = (f"| {' | '.join(map(_markdown, row))} |" for row in grid)
    return "\n".join([header, "|---" + "|--:" * (len(grid[0]) - 1) + "|", *rows])
