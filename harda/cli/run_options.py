"""The options that `train` and `adapt` share, and the settings, data set and folder that they come to."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from typer import Exit, Option

from harda.errors import HardaError

if TYPE_CHECKING:
    from harda.configs.schema import SourceSettings
    from harda.data.store import Dataset
    from harda.evaluation.runs import Run

Chosen = TypeVar("Chosen", bound="SourceSettings")
ALL = "all"

Sources = Annotated[str | None, Option(help="The labelled domain, several with commas between, or all.")]
Data = Annotated[Path | None, Option(help="The data set.  [default: the one file in data/ with these domains]")]
Config = Annotated[Path | None, Option(help="A TOML file of settings, which these options override.")]
Seed = Annotated[int | None, Option(help="[default: 0]")]
Backbone = Annotated[
    str | None,
    Option(
        help="cnn, deepconvlstm, time-frequency, wifi-small, small, large or file.py:Class.  [default: the data set's]"
    ),
]
Recipe = Annotated[str | None, Option(help="auto (default), paper or a TOML file of your own.")]
Steps = Annotated[int | None, Option(help="[default: by the source's size and the backbone's cost]")]
BatchSize = Annotated[int | None, Option(help="Windows from each domain a step.")]
Device = Annotated[str | None, Option(help="auto (default), cpu, cuda, cuda:N or mps.")]
Resume = Annotated[bool, Option("--resume", help="Go on with the run in --out, or the latest one.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Force = Annotated[bool, Option("--force", help="Replace the run in the folder.")]
OwnBackbone = Annotated[str | None, Option(help="file.py:Class, if the run used a backbone of your own.")]
TargetLabels = Annotated[
    str | None,
    Option(metavar="N|all", help="Learn from the labels of the target's first N train windows of each class, or all."),
]


def carry_out(
    command: Literal["train", "adapt"],
    schema: type[Chosen],
    options: dict[str, Any],
    config: Path | None,
    out: Path | None,
    resume: bool,
    force: bool,
) -> "Run":
    """Settle the run's settings, hold its folder, and train there. An option that was not given is None."""
    from harda.cli import locate
    from harda.configs import check, read_toml
    from harda.inference import folder

    values = (read_toml(config) if config else {}) | {key: x for key, x in options.items() if x is not None}
    domains = [key for key in ("source", "target") if key in schema.model_fields]
    origin, named = config or "Options", set(domains) <= values.keys()
    if isinstance(values.get("source"), str):
        values["source"] = locate.whole_names(str(values["source"]), str(values.get("data", "")))
    if resume and force:
        raise HardaError("--resume goes on with a run and --force starts it again. Pass one of them.")
    if not named and not resume:
        example = " ".join(f"--{key} {name}" for key, name in zip(domains, "AB", strict=False))
        raise HardaError(f"Name the domains: harda {command} {example}")
    name = None
    if named:
        settings = check(schema, values, origin)
        name = locate.run_name(settings.source, getattr(settings, "target", None))
    if resume:
        out = out or locate.latest_run(name)
        settings = _resumed_settings(schema, out, values, origin)
    dataset, settings = _with_data(settings)
    remedy = "Pass --force to replace it, --resume if it is unfinished, or choose another --out."
    with folder.locked(out) if resume and out else locate.run_folder(out, str(name), force, remedy) as out:
        from harda.evaluation import runs  # only now, so that a mistake is named at once

        if resume and not (out / folder.CHECKPOINTS / folder.CONFIG).exists():
            print(f"{out} has finished already.", file=sys.stderr)
            return runs.reopen(out, settings)
        try:
            return getattr(runs, command)(dataset, settings, out, resume=resume, verbose=True)
        except KeyboardInterrupt:
            print(f"Stopped. Go on with: harda {command} --resume --out {out}", file=sys.stderr)
            raise Exit(130) from None


def _with_data(settings: Chosen) -> "tuple[Dataset, Chosen]":
    """The data set; and the settings with its path, and with the domains that `all` stands for."""
    from harda.cli import locate
    from harda.data.store import Dataset

    sources, targets = settings.source, [settings.target] if hasattr(settings, "target") else []
    is_all = [name.lower() for name in sources] == [ALL]
    dataset = Dataset(settings.data) if settings.data else locate.find_dataset([*(() if is_all else sources), *targets])
    if is_all and sources[0] not in dataset.domains:
        sources = tuple(name for name in locate.labelled_domains(dataset, "train") if name not in targets)
        if not sources:
            raise HardaError(f"No {'other ' * len(targets)}domain of {dataset.path} has labelled train windows.")
    return dataset, settings.model_copy(update={"data": str(dataset.path), "source": sources})


def _resumed_settings(schema: type[Chosen], run: Path, values: dict[str, Any], origin: object) -> Chosen:
    """The settings that the run began with. Only where it runs, and where its data lies, may change."""
    from harda.configs import check, merged, read_toml
    from harda.inference.folder import CHECKPOINTS, CONFIG

    path = next((path for path in (run / CHECKPOINTS / CONFIG, run / CONFIG) if path.exists()), None)
    if path is None:
        raise HardaError(f"{run} holds no run to resume. Leave out --resume to start one.")
    stored = read_toml(path)
    if ("target" in stored) != ("target" in schema.model_fields):
        command = "adapt" if "target" in stored else "train"
        raise HardaError(f"{run} is a run of `harda {command}`. Go on with: harda {command} --resume --out {run}")
    before, now = check(schema, stored, path), check(schema, merged(stored, values), origin)
    if now.source != before.source:
        now = _with_data(now)[1]
    for key, given in now:
        if key not in ("data", "device", "checkpoint_seconds") and given != (value := getattr(before, key, None)):
            began = f"the default {key}" if value is None else f"{key} = {value}"
            raise HardaError(f"{run} began with {began}. Leave that option out, or start again with --force.")
    return now
