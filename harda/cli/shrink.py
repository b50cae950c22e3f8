"""The command that makes one tiny network for a wearer."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import harda
from harda.cli.inference import Force, Run
from harda.cli.reading import with_reading_options
from harda.cli.run_options import OwnBackbone


@with_reading_options
def shrink(
    run: Run,
    path: Annotated[Path, Argument(help="Unlabelled raw recordings of the wearer, or a data set.")],
    out: Annotated[Path, Option(help="The folder for the small model.")],
    target: Annotated[str | None, Option(help="In a data set: the domain whose train windows are used.")] = None,
    data: Annotated[
        Path | None, Option(help="The source's data set, which stands in for activities that the recordings lack.")
    ] = None,
    source: Annotated[
        str | None,
        Option(help="The domains of --data to use, with commas between, or all.  [default: the run's, or all]"),
    ] = None,
    accept_loss: Annotated[
        bool, Option("--accept-loss", help="Go on although the small model will forget activities.")
    ] = False,
    steps: Annotated[int | None, Option(min=1, help="The length of training.  [default: 1200]")] = None,
    backbone: OwnBackbone = None,
    force: Force = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Distil a model into one tiny network for this wearer, which can be exported as C."""
    from harda.inference import folder

    options: dict[str, Any] = {"target": target, "data": data, "source": source, "accept_loss": accept_loss}
    options |= {"steps": steps, "backbone": backbone, "force": force}
    student = harda.shrink(run, path, out=out, verbose=True, **options, **reading).model
    size, before = ((each / folder.MODEL if each.is_dir() else each).stat().st_size / 1000 for each in (out, run))
    print(f"{out}: a model file of {size:.0f} kB, where its teacher's has {before:.0f} kB")
    print(*student.training_["remarks"], sep="\n")
    print(f"For a microcontroller: harda export {out} --out model.c")
