"""The commands for a new wearer of a shipped model: what to label, and adapting to their recordings."""

import shlex
import textwrap
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import harda
from harda.cli.inference import Force, Recordings, Run
from harda.cli.output import print_run
from harda.cli.reading import as_words, with_reading_options
from harda.cli.run_options import NewClasses, OwnBackbone, TargetLabels
from harda.files import usual_label_file


@with_reading_options
def suggest(
    run: Run,
    path: Recordings,
    count: Annotated[int, Option(min=1, max=2000, help="How many stretches, each as long as one window.")] = 20,
    out: Annotated[
        Path | None, Option(help="A CSV file.  [default: labels.csv in the folder, or NAME.labels.csv beside the file]")
    ] = None,
    backbone: OwnBackbone = None,
    force: Force = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Write the stretches that are most worth labelling, with the model's guesses, as a sheet to fill in."""
    sheet = harda.suggest(run, path, count=count, out=out, backbone=backbone, force=force, **reading)
    out = out or usual_label_file(path)
    is_found = out.resolve() == usual_label_file(path).resolve()
    print(f"{out}: {len(sheet)} stretches, {(sheet['end'] - sheet['start']).sum():.0f} s in all.")
    print(
        "Write what was done in the column `label`, wherever you know it. The column `guess` is never read. Then run:"
    )
    options = ["--target-labels", "all"] if is_found else ["--labels", str(out)]
    options += as_words(reading | ({"backbone": backbone} if backbone else {}))
    print(shlex.join(["harda", "calibrate", str(run), str(path), *options, "--out", "NEW_RUN"]))


@with_reading_options
def calibrate(
    run: Run,
    path: Annotated[Path, Argument(help="Raw recordings of the new wearer, or a data set.")],
    out: Annotated[Path, Option(help="The folder for the calibrated model.")],
    target: Annotated[str | None, Option(help="In a data set: the domain whose train windows are used.")] = None,
    target_labels: TargetLabels = None,
    labels: Annotated[
        Path | None, Option(help="A label file for raw recordings, if it lies elsewhere. All of it is learned from.")
    ] = None,
    new_classes: NewClasses = None,
    recipe: Annotated[str, Option(help="auto, or a TOML file whose `adaptation` lists the steps.")] = "auto",
    steps: Annotated[int | None, Option(min=1, help="The length of training, for a recipe that trains.")] = None,
    backbone: OwnBackbone = None,
    force: Force = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Adapt a shipped model to a new wearer, without the source's data, and with a few labels or none."""
    options: dict[str, Any] = {"target": target, "target_labels": target_labels, "labels": labels, "recipe": recipe}
    options |= {"new_classes": new_classes, "steps": steps, "backbone": backbone, "force": force}
    calibrated = harda.calibrate(run, path, out=out, verbose=True, **options, **reading)
    if calibrated.scores:
        print_run(calibrated, as_json=False)
    else:
        print(textwrap.fill(f"{out}: {' '.join(calibrated.metrics['remarks'])}", 120, break_on_hyphens=False))
