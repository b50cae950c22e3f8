"""The command that makes data sets."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from harda.cli.output import print_dataset


def _names(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",") if name.strip()]


def prepare(
    name: Annotated[str, Argument(help="opportunity, wifi, watch, adatime, hapt, motionsense, images or arrays.")],
    path: Annotated[
        Path | None, Argument(help="A folder or an archive. OPPORTUNITY is downloaded without one.")
    ] = None,
    out: Annotated[Path | None, Option(help="The data set file.  [default: data/NAME.h5]")] = None,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
    labels: Annotated[str | None, Option(help="opportunity: gestures (default) or locomotion.")] = None,
    train_runs: Annotated[str | None, Option(help="opportunity.  [default: ADL1,ADL2,ADL3,Drill]")] = None,
    test_runs: Annotated[str | None, Option(help="opportunity.  [default: ADL4,ADL5]")] = None,
    by: Annotated[
        str | None, Option(help="What a domain is. wifi: room (default) or person. watch: subject (default) or arm.")
    ] = None,
) -> None:
    """Turn raw recordings into a data set of windows."""
    from harda import data_prep

    options: dict[str, Any] = {
        "labels": labels,
        "train_runs": _names(train_runs),
        "test_runs": _names(test_runs),
        "by": by,
    }
    given = {key: value for key, value in options.items() if value is not None}
    print_dataset(data_prep.prepare(name, path, out, force=force, **given))
