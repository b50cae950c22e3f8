"""The commands that train and score a model."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import harda
from harda.cli.output import print_run
from harda.cli.run_options import (
    Backbone,
    BatchSize,
    Config,
    Data,
    Device,
    Events,
    FalseAlarms,
    Force,
    Json,
    NewClasses,
    OwnBackbone,
    Recipe,
    Resume,
    Seed,
    Sources,
    Steps,
    TargetLabels,
)
from harda.cli.serve import Port, serve_demo

_METHODS = (
    "iimt (default), source-only, target-stats, self-training, dann, vada, dirt-t, dan, coral, jdda, pi-model, cdan, "
    "shot, cotmix, raincoat or file.py:Class."
)
_DEMO = "Training on five people, who do seven shoulder exercises with a smartwatch on the left arm."


def train(
    source: Sources = None,
    data: Data = None,
    out: Annotated[Path | None, Option(help="The run folder.  [default: runs/SOURCE]")] = None,
    folds: Annotated[
        int | None, Option(help="Groups of sources to hold out in turn, for the estimate; 0 for none.  [default: 3]")
    ] = None,
    events: Events = None,
    false_alarms: FalseAlarms = None,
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
    options: dict[str, Any] = {"folds": folds, "seed": seed, "backbone": backbone, "recipe": recipe, "steps": steps}
    options |= {"batch_size": batch_size, "device": device, "config": config, "resume": resume, "force": force}
    options |= {"events": events, "false_alarms": false_alarms}
    _show(harda.train(data, source=source, out=out, verbose=True, **options), as_json)


def adapt(
    source: Sources = None,
    target: Annotated[
        str | None, Option(help="The domain to adapt to. Its labels only score, unless --target-labels is given.")
    ] = None,
    target_labels: TargetLabels = None,
    new_classes: NewClasses = None,
    events: Events = None,
    false_alarms: FalseAlarms = None,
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
    options: dict[str, Any] = {
        "source": source,
        "target": target,
        "target_labels": target_labels,
        "new_classes": new_classes or None,
    }
    options |= {"seed": seed, "method": method, "backbone": backbone, "recipe": recipe, "steps": steps}
    options |= {"batch_size": batch_size, "device": device, "config": config, "resume": resume, "force": force}
    options |= {"events": events, "false_alarms": false_alarms}
    _show(harda.adapt(data, out=out, verbose=True, **options), as_json)


def _show(run: "harda.Run", as_json: bool) -> None:
    from harda.inference.folder import REPORT

    print_run(run, as_json)
    print(f"\nReport: {run.path / REPORT}", file=sys.stderr)


def evaluate(
    run: Annotated[Path, Argument(help="A run folder.")],
    target: Annotated[str, Option(help="The domain whose test windows are scored.")],
    data: Data = None,
    backbone: OwnBackbone = None,
    as_json: Json = False,
) -> None:
    """Score a saved run, beside its baselines."""
    print_run(harda.evaluate(run, data, target=target, backbone=backbone), as_json)


def demo(
    out: Annotated[Path | None, Option(help="The run folder.  [default: runs/demo]")] = None,
    force: Force = False,
    live: Annotated[bool, Option("--live", help="Serve the model, and play recordings to its page.")] = False,
    port: Port = 8000,
    recordings: Annotated[
        Path | None, Option(help="Only write the demo's recordings to this new folder, as CSV files for the tutorial.")
    ] = None,
) -> None:
    """Train on five people of the embedded smartwatch recordings, and calibrate to five new wearers."""
    if recordings:
        from harda.workflows.demo import write_recordings

        write_recordings(recordings)
        print(f"{recordings}: five people's labelled files in team/, and a new wearer's first.csv and second.csv.")
        return
    print(_DEMO, file=sys.stderr)
    if live:
        serve_demo(out, force, port)
    else:
        _show(harda.demo(out, force=force, verbose=True), as_json=False)
