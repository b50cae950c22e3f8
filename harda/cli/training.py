"""The commands that train and score a model."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from harda.cli.output import print_run
from harda.cli.run_options import (
    Backbone,
    BatchSize,
    Config,
    Data,
    Device,
    Force,
    Json,
    OwnBackbone,
    Recipe,
    Resume,
    Seed,
    Sources,
    Steps,
    TargetLabels,
    carry_out,
)

_METHODS = (
    "iimt (default), source-only, target-stats, dann, vada, dirt-t, dan, coral, jdda, pi-model, cdan, shot, cotmix, "
    "raincoat or file.py:Class."
)
_DEMO = "Seven shoulder exercises on a smartwatch: labels from the left arm, none from the right."


def train(
    source: Sources = None,
    data: Data = None,
    out: Annotated[Path | None, Option(help="The run folder.  [default: runs/SOURCE]")] = None,
    folds: Annotated[
        int | None, Option(help="Groups of sources to hold out in turn, for the estimate; 0 for none.  [default: 3]")
    ] = None,
    config: Config = None,
    seed: Seed = None,
    backbone: Backbone = None,
    recipe: Recipe = None,
    steps: Steps = None,
    batch_size: BatchSize = None,
    device: Device = None,
    resume: Resume = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Train the model to ship, with no target. With several sources, estimate its score on a new person."""
    from harda.configs.schema import TrainSettings

    options = {"source": source, "data": data and str(data), "folds": folds, "seed": seed, "backbone": backbone}
    options |= {"recipe": recipe, "steps": steps, "batch_size": batch_size, "device": device}
    _show(carry_out("train", TrainSettings, options, config, out, resume, force), as_json)


def adapt(
    source: Sources = None,
    target: Annotated[
        str | None, Option(help="The domain to adapt to. Its labels only score, unless --target-labels is given.")
    ] = None,
    target_labels: TargetLabels = None,
    data: Data = None,
    out: Annotated[Path | None, Option(help="The run folder.  [default: runs/SOURCE-to-TARGET]")] = None,
    config: Config = None,
    seed: Seed = None,
    method: Annotated[str | None, Option(help=_METHODS)] = None,
    backbone: Backbone = None,
    recipe: Recipe = None,
    steps: Steps = None,
    batch_size: BatchSize = None,
    device: Device = None,
    resume: Resume = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Train on a labelled source and a target with few labels or none, and score the result beside its baselines."""
    from harda.configs.schema import RunSettings, check_label_count

    options = {"source": source, "target": target, "data": data and str(data), "seed": seed, "method": method}
    options |= {"backbone": backbone, "recipe": recipe, "steps": steps, "batch_size": batch_size, "device": device}
    options |= {"target_labels": check_label_count(target_labels)}
    _show(carry_out("adapt", RunSettings, options, config, out, resume, force), as_json)


def _show(run: Any, as_json: bool) -> None:
    from harda.inference.folder import REPORT

    print_run(run, as_json)
    print(f"\nReport: {run.folder / REPORT}", file=sys.stderr)


def evaluate(
    run: Annotated[Path, Argument(help="A run folder.")],
    target: Annotated[str, Option(help="The domain whose test windows are scored.")],
    data: Data = None,
    backbone: OwnBackbone = None,
    as_json: Json = False,
) -> None:
    """Score a saved run, beside its baselines."""
    from harda.cli import locate
    from harda.data.store import Dataset
    from harda.evaluation import runs

    dataset = Dataset(data) if data else locate.find_dataset([target])
    print_run(runs.evaluate(run, dataset, target, backbone), as_json)


def demo(
    out: Annotated[Path | None, Option(help="The run folder.  [default: runs/demo]")] = None, force: Force = False
) -> None:
    """Adapt from the left arm to the right on the embedded smartwatch recordings."""
    from harda import data_prep
    from harda.cli import locate
    from harda.configs.schema import RunSettings
    from harda.evaluation import runs

    remedy = "Pass --force to replace it, or choose another --out."
    with locate.run_folder(out, "demo", force, remedy) as out, tempfile.TemporaryDirectory() as scratch:
        print(_DEMO, file=sys.stderr)
        dataset = data_prep.prepare("watch", out=Path(scratch, "watch.h5"), by="arm")
        run = runs.adapt(dataset, RunSettings(source=("left",), target="right"), out, verbose=True)
    _show(run, as_json=False)
