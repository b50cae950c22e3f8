"""What a workflow gives back."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harda.adapter import Adapter


@dataclass(frozen=True)
class Run:
    """A run's folder, with its model and what was measured. It can be passed wherever that folder can.

    Attributes
    ----------
    path : Path
        The folder.
    model : Adapter
        The fitted model.
    target : str or None
        The domain that it was made for or scored on.
    metrics : dict
        The facts of training and the scores, as in metrics.json.

    Examples
    --------
    >>> run = harda.evaluate("shipped", "data/recordings.h5", target="anna")
    >>> print(run.path, run.scores, run.verdict)
    """

    path: Path
    model: "Adapter"
    target: str | None
    metrics: dict[str, Any]

    @property
    def scores(self) -> dict[str, dict[str, float]]:
        """By model and then by metric, as in `scores["adapted"]["macro_f1"]`. It is empty with no test labels."""
        return self.metrics.get("scores", {})

    @property
    def verdict(self) -> dict[str, Any] | None:
        """Whether adapting helped: the `answer`, its `interval`, and the `headline` and `reason` in words."""
        return self.metrics.get("verdict")

    def __fspath__(self) -> str:
        return str(self.path)
