"""The commands that train and score a model."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from harda.cli.output import print_run
from harda.errors import HardaError

Data = Annotated[Path | None, Option(help="The data set.  [default: the one file in data/ with these domains]")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Force = Annotated[bool, Option("--force", help="Replace the run in the folder.")]
OwnBackbone = Annotated[str | None, Option(help="file.py:Class, if the run used a backbone of your own.")]
_DEMO = "Seven shoulder exercises on a smartwatch: labels from the left arm, none from the right."


def adapt(
    source: Annotated[str | None, Option(help="The labelled domain, or several with commas between.")] = None,
    target: Annotated[str | None, Option(help="The domain to adapt to. Its labels, if any, only score.")] = None,
    data: Data = None,
    out: Annotated[Path | None, Option(help="The run folder.  [default: runs/SOURCE-to-TARGET]")] = None,
    config: Annotated[Path | None, Option(help="A TOML file of settings, which these options override.")] = None,
    seed: Annotated[int | None, Option(help="[default: 0]")] = None,
    method: Annotated[
        str | None, Option(help="iimt (default), source-only, target-stats, dann, vada, dirt-t or file.py:Class.")
    ] = None,
    backbone: Annotated[
        str | None,
        Option(help="cnn, deepconvlstm, wifi-small, small, large or file.py:Class.  [default: the data set's]"),
    ] = None,
    recipe: Annotated[str | None, Option(help="auto (default), paper or a TOML file of your own.")] = None,
    steps: Annotated[int | None, Option(help="[default: by the source's size and the backbone's cost]")] = None,
    batch_size: Annotated[int | None, Option(help="Windows from each domain a step.")] = None,
    device: Annotated[str | None, Option(help="auto (default), cpu, cuda, cuda:N or mps.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the run in --out, or the latest one.")] = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Train on a labelled source and an unlabelled target, and score the result beside its baselines."""
    from harda.cli import locate
    from harda.configs import check, read_toml
    from harda.configs.schema import RunSettings
    from harda.data.store import Dataset
    from harda.inference import folder

    options = {"source": source, "target": target, "data": data and str(data), "seed": seed, "method": method}
    options |= {"backbone": backbone, "recipe": recipe, "steps": steps, "batch_size": batch_size, "device": device}
    values = (read_toml(config) if config else {}) | {key: x for key, x in options.items() if x is not None}
    origin, named = config or "Options", {"source", "target"} <= values.keys()
    if isinstance(values.get("source"), str):
        values["source"] = locate.whole_names(str(values["source"]), str(values.get("data", "")))
    if resume and force:
        raise HardaError("--resume goes on with a run and --force starts it again. Pass one of them.")
    if not named and not resume:
        raise HardaError("Name the domains: harda adapt --source A --target B")
    name = None
    if named:
        settings = check(RunSettings, values, origin)
        name = locate.run_name(settings.source, settings.target)
    if resume:
        out = out or locate.latest_run(name)
        settings = _resumed_settings(out, values, origin)
    dataset = Dataset(settings.data) if settings.data else locate.find_dataset([*settings.source, settings.target])
    settings = settings.model_copy(update={"data": str(dataset.path)})
    remedy = "Pass --force to replace it, --resume if it is unfinished, or choose another --out."
    with folder.locked(out) if resume and out else locate.run_folder(out, str(name), force, remedy) as out:
        from harda.evaluation import runs

        if resume and not (out / folder.CHECKPOINTS / folder.CONFIG).exists():
            print(f"{out} has finished already.", file=sys.stderr)
            print_run(runs.reopen(out, settings), as_json)
            return
        try:
            run = runs.adapt(dataset, settings, out, resume, verbose=True)
        except KeyboardInterrupt:
            print(f"Stopped. Go on with: harda adapt --resume --out {out}", file=sys.stderr)
            raise Exit(130) from None
    print_run(run, as_json)
    print(f"\nReport: {out / folder.REPORT}", file=sys.stderr)


def _resumed_settings(run: Path, values: dict[str, Any], origin: object) -> Any:
    """The settings that the run began with. Only where it runs, and where its data lies, may change."""
    from harda.configs import check, merged, read_toml
    from harda.configs.schema import RunSettings
    from harda.inference.folder import CHECKPOINTS, CONFIG

    path = next((path for path in (run / CHECKPOINTS / CONFIG, run / CONFIG) if path.exists()), None)
    if path is None:
        raise HardaError(f"{run} holds no run to resume. Leave out --resume to start one.")
    stored = read_toml(path)
    before, now = check(RunSettings, stored, path), check(RunSettings, merged(stored, values), origin)
    for key, given in now:
        if key not in ("data", "device", "checkpoint_seconds") and given != (value := getattr(before, key, None)):
            began = f"the default {key}" if value is None else f"{key} = {value}"
            raise HardaError(f"{run} began with {began}. Leave that option out, or start again with --force.")
    return now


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
    from harda.inference import folder

    remedy = "Pass --force to replace it, or choose another --out."
    with locate.run_folder(out, "demo", force, remedy) as out, tempfile.TemporaryDirectory() as scratch:
        print(_DEMO, file=sys.stderr)
        dataset = data_prep.prepare("watch", out=Path(scratch, "watch.h5"), by="arm")
        run = runs.adapt(dataset, RunSettings(source=("left",), target="right"), out, verbose=True)
    print_run(run, as_json=False)
    print(f"\nReport: {out / folder.REPORT}", file=sys.stderr)
