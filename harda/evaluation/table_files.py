"""A benchmark's tables as text, Markdown, LaTeX, CSV, figures and a page. Names from the user stay text in each."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from harda.evaluation.comparison import LEVEL, ranks
from harda.evaluation.tables import MEAN, Ranking, Tables, short
from harda.files import replacing_files, spreadsheet_text, write_whole
from harda.report import charts, write_page
from harda.report.events import RULE, event_cells
from harda.scores import EVENT_METRICS, METRICS, TITLES, shown_metrics

Grid = list[list[str]]  # a header, and a row for each method

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}"}
_LATEX |= {">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}", "±": r"$\pm$", "→": r"$\to$", "\n": " "}
_LATEX |= {sign: f"\\{sign}" for sign in "&%$#_{}"}
_OF_SOME_TABLES = ("tuning.csv", "ranks.csv", "ranks.tex", "ranks.pdf", "ranks.svg")


def write_tables(tables: Tables, out: Path) -> list[str]:
    """Returns the names of the files."""
    files: dict[str, str | bytes] = {
        "table.md": _markdown_page(tables),
        "table.tex": _latex_table(score_grid(tables), [tables.title, *tables.notes]),
        "table.csv": spreadsheet_text(tables.summary),
        "cells.csv": spreadsheet_text(tables.cells),
    }
    if len(tables.trials):
        files["tuning.csv"] = spreadsheet_text(tables.trials)
    measured = tables.headline[~tables.headline["published"] & (tables.headline["pair"] != MEAN)]
    scores = measured.pivot(index="method", columns="pair", values="mean").loc[measured["method"].unique()]
    metrics = " or ".join(TITLES[each] for each in dict.fromkeys(tables.columns.values()))
    files |= charts.dots("scores", scores, metrics, (0, 1))
    if ranking := tables.ranking:
        files["ranks.csv"] = spreadsheet_text(ranking.table.reset_index(names="method"))
        files["ranks.tex"] = _latex_table(rank_grid(ranking), ranking.notes)
        places = ranks(ranking.scores).loc[ranking.table.index]
        files |= charts.dots("ranks", places, "rank (1 is the best)", (1, len(places)))
    with replacing_files(out, _OF_SOME_TABLES) as new:  # an earlier table's would pass for this one's
        for name, content in files.items():
            write_whole(new / name, content)
        _write_report(tables, new / "report.html")
    return [*files, "report.html"]


def score_grid(tables: Tables) -> Grid:
    """The headline metric for each pair, and how a row's settings differ from the table's."""
    header, *rows = _grid(tables.headline, "pair", {pair: short(pair) for pair in tables.columns})
    if not tables.differences:
        return [header, *rows]
    return [[*header, "other settings"], *([*row, tables.differences.get(row[0], "")] for row in rows)]


def event_grid(tables: Tables) -> Grid:
    """The event scores, as means over the pairs and seeds. It is empty with no events, and lacks rows that failed."""
    rows = [
        [str(method), *event_cells(own[list(EVENT_METRICS)].astype(float).mean().dropna().to_dict())]
        for method, own in tables.cells.groupby("method", sort=False)
        if "event_f1" in own and own["event_f1"].notna().all()
    ]
    return [["method", *EVENT_METRICS.values()], *rows] if rows else []


def rank_grid(ranking: Ranking) -> Grid:
    grid = [["method", "mean rank", "difference", "wins", "ties", "losses", "p", "corrected p", "verdict"]]
    for row in ranking.table.itertuples():
        if row.Index == ranking.reference:
            against = [""] * 6 + ["reference"]
        else:
            verdict = "cannot tell" if row.corrected_p >= LEVEL else "better" if row.wins > row.losses else "worse"
            counts = map(str, (row.wins, row.ties, row.losses))
            against = [f"{row.difference:+.3f}", *counts, _chance(row.p), _chance(row.corrected_p), verdict]
        grid.append([row.Index, f"{row.rank:.2f}", *against])
    return grid


def _chance(p: float) -> str:
    return f"{p:.3f}" if p >= 0.001 else "<0.001"


def _grid(summary: pd.DataFrame, column: str, titles: Mapping[str, str]) -> Grid:
    rows = [["method", *titles.values()]]
    for method, own in summary.groupby("method", sort=False):
        figures = {key: _figure(mean, sd) for key, mean, sd in own[[column, "mean", "sd"]].to_numpy()}
        rows.append([method, *(figures.get(key, "") for key in titles)])
    return rows


def _figure(mean: float, sd: float) -> str:
    return "failed" if pd.isna(mean) else f"{mean:.3f}" if pd.isna(sd) else f"{mean:.3f} ± {sd:.3f}"


def _markdown_page(tables: Tables) -> str:
    means = tables.summary[(tables.summary["pair"] == MEAN) & ~tables.summary["published"]]
    metrics = shown_metrics(tables.cells[list(METRICS)].dropna().to_dict("records"))
    blocks = [f"## {_markdown(tables.title)}", _markdown_table(score_grid(tables))]
    blocks += ["Every metric, as the mean over the pairs:", _markdown_table(_grid(means, "metric", metrics))]
    if events := event_grid(tables):
        blocks += ["The event scores, as the mean over the pairs:", _markdown_table(events), _markdown(RULE)]
    blocks += map(_markdown, tables.notes)
    if ranking := tables.ranking:
        blocks += ["### Is a difference real?", _markdown_table(rank_grid(ranking)), *map(_markdown, ranking.notes)]
    return "\n\n".join(blocks) + "\n"


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))


def _markdown_table(grid: Grid) -> str:
    header, *rows = (f"| {' | '.join(map(_markdown, row))} |" for row in grid)
    return "\n".join([header, "|---" + "|--:" * (len(grid[0]) - 1) + "|", *rows])


def _latex_table(grid: Grid, comments: Sequence[str]) -> str:
    header, *rows = (" & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\" for row in grid)
    above = [f"% {' '.join(line.split())}" for line in comments]
    begin = rf"\begin{{tabular}}{{l{'r' * (len(grid[0]) - 1)}}}"
    return "\n".join([*above, begin, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""])


def _write_report(tables: Tables, path: Path) -> None:
    pairs, headline = sorted(tables.columns, key=lambda pair: pair != MEAN), tables.headline
    write_page(
        path,
        "benchmark.html",
        tables=tables,
        ranks=tables.ranking and rank_grid(tables.ranking),
        events=event_grid(tables),
        event_rule=RULE,
        charts={short(pair): headline[headline["pair"] == pair].to_dict("records") for pair in pairs},
    )
