"""A benchmark's figures for a paper, as PDF and SVG files."""

import io

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

_STYLE = {
    "font.size": 9,
    "pdf.fonttype": 42,  # TrueType, since publishers refuse Type 3
    "svg.fonttype": "none",  # text that can be edited
    "svg.hashsalt": "harda",
    "text.parse_math": False,  # a name with dollar signs stays text
    "text.usetex": False,
}
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_INCHES_A_ROW = 0.24


def dots(name: str, values: pd.DataFrame, label: str, limits: tuple[float, float]) -> dict[str, bytes]:
    """A line for each method, with a dot for each pair and a diamond for their mean. Returns the files by name."""
    with mpl.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure((4, _INCHES_A_ROW * len(values)))
        axes, rows = figure.add_axes((0, 0, 1, 1)), np.arange(len(values))
        each = values.to_numpy(float).ravel(), np.repeat(rows, values.shape[1])
        axes.plot(*each, "o", color="#0072b2", alpha=0.4, markersize=4, markeredgewidth=0, label="a pair")
        axes.plot(values.mean(axis=1, skipna=False), rows, "D", color="#1c2430", markersize=4.5, label="mean")
        margin = 0.02 * (limits[1] - limits[0])
        axes.set(xlim=(limits[0] - margin, limits[1] + margin), ylim=(len(rows) - 0.5, -0.5), xlabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(steps=[1, 2, 5, 10], integer=limits[0] >= 1))  # whole, for ranks
        axes.set_yticks(rows, values.index)
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="y", color="#dde2e8", linewidth=0.6)
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)
        files = {}
        for suffix, metadata in _UNDATED.items():
            content = io.BytesIO()
            figure.savefig(content, format=suffix, bbox_inches="tight", metadata=metadata)
            files[f"{name}.{suffix}"] = content.getvalue()
    return files
