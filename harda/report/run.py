"""A run's report.html."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from harda.configs.schema import Settings
from harda.evaluation.scores import shown_metrics
from harda.inference.saved import ModelInfo
from harda.report import figures, write_page


def write_report(
    path: Path,
    info: ModelInfo,
    settings: Settings,
    metrics: Mapping[str, Any],
    evidence: Mapping[str, Any] | None = None,
) -> None:
    """`evidence` is what `harda.evaluation.evidence` found on the target. Without it, the page is of training."""
    write_page(
        path,
        "run.html",
        info=info,
        settings=settings,
        config=tomli_w.dumps(settings.model_dump(exclude_none=True, exclude={"data"})),  # a path may be private
        metrics=metrics,
        columns=shown_metrics((metrics.get("scores") or metrics.get("held_out", {}).get("domains", {})).values()),
        losses=figures.losses(metrics.get("losses", ())),
        evidence=evidence,
    )
