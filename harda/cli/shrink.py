"""The command that makes one tiny network for a wearer."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from harda.cli.inference import Force, Run
from harda.cli.reading import with_reading_options
from harda.cli.run_options import ALL, OwnBackbone
from harda.cli.wearer import refuse_own_folder, wearers_windows
from harda.errors import HardaError

if TYPE_CHECKING:
    from harda.data.windows import Windows, WindowSpec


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
    steps: Annotated[int | None, Option(min=1, help="[default: 1200]")] = None,
    backbone: OwnBackbone = None,
    force: Force = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Distil a model into one tiny network for this wearer, which can be exported as C."""
    from harda.inference import folder

    if source and not data:
        raise HardaError("--source names domains of the source's data set. Give that with --data.")
    refuse_own_folder(run, out)
    with folder.claimed(out, force, "Pass --force to replace it, or choose another --out."):
        from harda.adapter import load
        from harda.evaluation.runs import save_shrunk

        teacher, home = load(run, backbone).set_params(verbose=True), run if run.is_dir() else run.parent
        stand_in = _source_windows(data, source, folder.read_sources(home), teacher.spec_) if data else None
        windows = wearers_windows(teacher, path, target, reading)
        student = teacher.shrink(windows, stand_in, steps=steps, accept_loss=accept_loss)
        save_shrunk(student, teacher, out)
    size, before = ((each / folder.MODEL if each.is_dir() else each).stat().st_size / 1000 for each in (out, run))
    print(f"{out}: a model file of {size:.0f} kB, where its teacher's has {before:.0f} kB")
    print(*student.training_["remarks"], sep="\n")
    print(f"For a microcontroller: harda export {out} --out model.c")


def _source_windows(data: Path, named: str | None, of_the_run: tuple[str, ...], spec: "WindowSpec") -> "Windows":
    from harda.configs.schema import split_commas
    from harda.data.store import Dataset
    from harda.evaluation.runs import fitting

    dataset = fitting(spec, Dataset(data))
    domains = [name for name in of_the_run if name in dataset.domains] or dataset.domains
    if named:
        domains = [named] if named in dataset.domains else dataset.domains if named == ALL else split_commas(named)
    windows = dataset.windows(domains, "train")
    if not len(windows):
        raise HardaError(f"{', '.join(domains)} has no train windows in {data}. Choose other domains with --source.")
    return windows
