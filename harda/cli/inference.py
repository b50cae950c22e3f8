"""The commands that put a trained model to use."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from harda.cli.output import print_table
from harda.cli.pipe import predict_pipe, write_table
from harda.cli.reading import with_reading_options
from harda.cli.run_options import OwnBackbone
from harda.errors import HardaError, warn

Run = Annotated[Path, Argument(help="A run folder, or its model.safetensors.")]
Recordings = Annotated[Path, Argument(help="A raw recording, or a folder of them.")]
Force = Annotated[bool, Option("--force", help="Replace the output if it exists.")]


@with_reading_options
def predict(
    run: Run,
    path: Annotated[Path, Argument(help="A raw recording, a folder of them, or - for standard input.")],
    out: Annotated[Path | None, Option(help="A CSV file.  [default: standard output]")] = None,
    segments: Annotated[bool, Option("--segments", help="Merge neighbouring windows of one activity.")] = False,
    events: Annotated[bool, Option("--events", help="A row for each event, for a model trained with them.")] = False,
    smooth: Annotated[bool, Option("--smooth", help="Smooth the predictions over time.")] = False,
    unknown: Annotated[bool, Option("--unknown", help="Call a window unknown if its novelty is over 0.5.")] = False,
    adapt: Annotated[bool, Option("--adapt", help="On standard input, learn the wearer as samples come.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print each row as a line of JSON.")] = False,
    backbone: OwnBackbone = None,
    force: Force = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Label raw recordings: start, end, label, confidence and novelty, and the time spent in each activity."""
    if as_json and out:
        raise HardaError("--out writes CSV. For JSON lines, redirect standard output to a file.")
    if str(path) == "-":
        if out or segments:
            raise HardaError("--out and --segments are for files. Standard input gives each row as it is known.")
        predict_pipe(run, backbone, as_json, events, reading, smooth=smooth, unknown=unknown, adapt=adapt)
        return
    if adapt:
        raise HardaError("--adapt is for standard input. For files, run `harda calibrate` first.")
    from harda.workflows import sheets

    options = {"events": events, "smooth": smooth, "unknown": unknown, **reading}
    timeline, table = sheets.predict(run, path, out, segments=segments, backbone=backbone, force=force, **options)
    from harda.inference.timeline import as_clock

    if out:
        print(f"{out}: {len(table)} {'events' if events else 'segments' if segments else 'windows'}\n")
    else:
        write_table(table, as_json)
    seconds = timeline.seconds
    rows = [[label, as_clock(value), f"{value / seconds.sum():.0%}"] for label, value in seconds.items()]
    print_table([["activity", "time", "share"], *rows], sys.stdout if out else sys.stderr)
    for message in timeline.warnings:
        warn(message)


def export(
    run: Run,
    out: Annotated[Path, Option(help="model.onnx, or model.c for C and a header.")] = Path("model.onnx"),
    prefix: Annotated[str, Option(help="What the names in C begin with, so that two models can be linked.")] = "harda",
    backbone: OwnBackbone = None,
    force: Force = False,
) -> None:
    """Write the whole model, from raw windows to probabilities, as one ONNX file or as C."""
    from harda.files import refuse_existing
    from harda.workflows.locate import run_files

    refuse_existing(out, force, *run_files(run, backbone))
    from harda.adapter import load

    model = load(run, backbone)
    difference = model.export(out, force=force, prefix=prefix)
    shape = ", ".join(map(str, model.spec_.shape))
    if out.suffix.lower() == ".c":
        written = f"{out} and {out.with_suffix('.h')}: {prefix}_predict, from ({shape})"
    else:
        written = f"{out}: {out.stat().st_size / 1000:.0f} kB, from (batch, {shape})"
    print(f"{written} to {len(model.classes_)} probabilities")
    if difference is None:
        print("It was not checked, since no C compiler (cc, gcc or clang) works here.")
    else:
        print(f"It agrees with the torch model to {difference:.1e}.")
