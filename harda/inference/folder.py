"""The run folder: its files, and writing them."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from harda.configs.schema import Settings
from harda.errors import HardaError
from harda.files import write_whole

FORMAT_VERSION = 1
MODEL, CONFIG, METRICS, REPORT = "model.safetensors", "config.toml", "metrics.json", "report.html"
BASELINES = {name: f"{name}.safetensors" for name in ("uncalibrated", "source_only", "target_stats")}
CHECKPOINTS = "unfinished"  # the settings and checkpoints of a run that has not ended


def refuse_taken(folder: Path, force: bool, remedy: str) -> None:
    if folder.is_file():
        raise HardaError(f"{folder} is a file. Name a folder for the run.")
    if not force and folder.exists() and any(folder.iterdir()):
        raise HardaError(f"{folder} already exists. {remedy}")


def clear(folder: Path) -> None:
    """Remove what describes an earlier model, so that it never stands beside a new one. Other files stay."""
    for name in (CONFIG, METRICS, REPORT, *BASELINES.values()):
        (folder / name).unlink(missing_ok=True)


def remove_checkpoints(folder: Path) -> None:
    if (folder / CHECKPOINTS / CONFIG).exists():  # otherwise that folder is not harda's
        shutil.rmtree(folder / CHECKPOINTS)


def write_config(folder: Path, settings: Settings) -> None:
    write_whole(folder / CONFIG, tomli_w.dumps(settings.model_dump(exclude_none=True)))


def write_metrics(folder: Path, metrics: Mapping[str, Any]) -> None:
    write_whole(folder / METRICS, json.dumps({"format_version": FORMAT_VERSION, **metrics}, indent=2) + "\n")


def read_metrics(folder: Path) -> dict[str, Any]:
    """Empty where a model was shipped without its metrics.json."""
    path = folder / METRICS
    try:
        metrics = dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (TypeError, ValueError) as error:
        raise HardaError(f"{path} is damaged. Restore it, or remove it: the model works without it.") from error
    metrics.pop("format_version", None)
    return metrics
