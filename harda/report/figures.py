"""Plots as data URLs. Names from the user are never drawn: they stay text, in the page."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

_BLUE, _ORANGE = "#0072b2", "#e69f00"
_MOST_POINTS = 120  # of a line


def _axes(height: float) -> Axes:
    axes = Figure((3.4, height)).add_axes((0.15, 0.4 / height, 0.8, 1 - 0.46 / height))
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(4))
    return axes


def _url(axes: Axes) -> str:
    content = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(content, format="png", dpi=200, metadata={"Software": None})
    return f"data:image/png;base64,{base64.b64encode(content.getvalue()).decode()}"


def features(source: np.ndarray, target: np.ndarray) -> str:
    """Both domains' features, (windows, features), on their first two principal components."""
    both = np.vstack([source, target])
    both -= both.mean(axis=0)
    points = np.pad(both @ np.linalg.eigh(both.T @ both)[1][:, :-3:-1], ((0, 0), (0, 1)))[:, :2]
    order, axes = np.random.default_rng(0).permutation(len(both)), _axes(3.0)  # so that neither hides the other
    x, y = points[order].T
    axes.scatter(x, y, s=9, c=np.where(order < len(source), _BLUE, _ORANGE), alpha=0.6, linewidths=0)
    axes.set_position((0.02, 0.02, 0.96, 0.96))
    axes.set_axis_off()
    return _url(axes)


def losses(histories: Sequence[Sequence[dict[str, float]]]) -> dict[str, str]:
    """A plot for each term, with a line for each member that has it."""
    plots: dict[str, Axes] = {}
    for history in histories:
        for term in dict.fromkeys(term for entry in history for term in entry if term != "step"):
            points = np.array([(entry["step"], entry[term]) for entry in history if term in entry])
            means = np.array([part.mean(axis=0) for part in np.array_split(points, min(len(points), _MOST_POINTS))])
            if term not in plots:
                plots[term] = _axes(1.9)
                plots[term].set_xlabel("step", fontsize=8, labelpad=1)
            plots[term].plot(*means.T, color=_BLUE, linewidth=1.1, alpha=0.75, marker="." if len(means) < 5 else None)
    return {term: _url(axes) for term, axes in plots.items()}
