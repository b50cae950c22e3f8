"""The commands that make and look at data."""

import json
import math
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from harda.cli import folders, output
from harda.cli.reading import with_reading_options
from harda.errors import HardaError


@with_reading_options
def prepare(
    name: Annotated[
        str,
        Argument(
            help="recordings, arrays, opportunity, wifi, watch, adatime, hapt, motionsense, hhar, pamap2 or images."
        ),
    ],
    path: Annotated[
        Path | None, Argument(help="A folder or an archive. OPPORTUNITY is downloaded without one.")
    ] = None,
    out: Annotated[Path | None, Option(help="The data set file.  [default: data/NAME.h5]")] = None,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
    labels: Annotated[
        str | None,
        Option(
            help="opportunity: gestures (default) or locomotion. pamap2: protocol (default) or all. "
            "recordings: column, intervals, folder, file or none."
        ),
    ] = None,
    train_runs: Annotated[str | None, Option(help="opportunity.  [default: ADL1,ADL2,ADL3,Drill]")] = None,
    test_runs: Annotated[str | None, Option(help="opportunity.  [default: ADL4,ADL5]")] = None,
    by: Annotated[
        str | None,
        Option(
            help="What a domain is. wifi: room (default) or person. watch: subject (default) or arm. "
            "hhar: person (default), device or model."
        ),
    ] = None,
    window: Annotated[
        str | None, Option(help="recordings: such as 2s or 800ms.  [default: 2s, or less for clips]")
    ] = None,
    stride: Annotated[str | None, Option(help="recordings.  [default: half the window]")] = None,
    rate: Annotated[float | None, Option(help="recordings: in Hz.  [default: 50, or the slowest recording's]")] = None,
    split: Annotated[
        str | None, Option(help="recordings: test on blocks of time (default), or on whole recordings.")
    ] = None,
    test: Annotated[
        str | None, Option(help="recordings: a pattern for the test recordings, such as '*_3.csv'.")
    ] = None,
    pattern: Annotated[
        str | None, Option(help="recordings: takes domains and labels from names, such as '{domain}-{label}-*'.")
    ] = None,
    domain_column: Annotated[str | None, Option(help="recordings: the column that names each row's domain.")] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Turn raw recordings into a data set of windows. The options from --study on are for `recordings`."""
    from harda import data_prep

    options: dict[str, Any] = {"labels": labels, "train_runs": train_runs, "test_runs": test_runs, "by": by}
    options |= {"window": window, "stride": stride, "rate": rate, "split": split, "test": test}
    options |= {"pattern": pattern, "domain_column": domain_column}
    given = {key: value for key, value in options.items() if value is not None}
    folders.print_dataset(data_prep.prepare(name, path, out, force=force, **given, **reading))


@with_reading_options
def inspect(
    path: Annotated[Path, Argument(help="A raw recording or a folder of them, a prepared data set or a run.")],
    as_json: Annotated[bool, Option("--json", help="Print the facts as JSON.")] = False,
    ledger: Annotated[bool, Option("--ledger", help="Of a folder or its data set: what became of each file.")] = False,
    labels: Annotated[str | None, Option(help="Of a folder: as for `prepare recordings`.")] = None,
    pattern: Annotated[str | None, Option(help="Of a folder: as for `prepare recordings`.")] = None,
    domain_column: Annotated[str | None, Option(help="Of a folder: as for `prepare recordings`.")] = None,
    window: Annotated[str | None, Option(help="Of a folder: as for `prepare recordings`.")] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Say what a recording, a folder of them, a label file, a data set or a run holds.

    With --study and a file that does not exist yet, write there how the recordings would be read.
    """
    import h5py

    from harda.configs import read_toml
    from harda.inference.folder import CHECKPOINTS, CONFIG, MODEL

    own = {"labels": labels, "pattern": pattern, "domain_column": domain_column, "window": window}
    given = {key: value for key, value in own.items() if value is not None}
    if (path / MODEL).exists() or path.suffix == ".safetensors":
        facts = _run_facts(path)
    elif (path / CHECKPOINTS / CONFIG).exists():
        command = "adapt" if "target" in read_toml(path / CHECKPOINTS / CONFIG) else "train"
        raise HardaError(f"{path} is an unfinished run. Go on with: harda {command} --resume --out {path}")
    elif path.suffix == ".h5" or h5py.is_hdf5(path):
        from harda.data.store import Dataset

        dataset = Dataset(path)
        dataset.verify()
        if not as_json:
            folders.print_dataset(dataset, ledger)
            return
        counts = dataset.counts()
        windows = {domain: counts[domain].to_dict() for domain in dataset.domains}
        facts = {
            "kind": "data set",
            **dataset.info.model_dump(exclude={"spec"}),
            **dict(dataset.info.spec),
            "windows": windows,
            "ledger": dataset.ledger,
        }
    elif given or ledger or folders.is_study(path, reading):
        folders.inspect_folder(path, given | reading, as_json, ledger)
        return
    else:
        facts = _raw_facts(path, reading)
    if as_json:
        print(json.dumps(facts, indent=2))
    else:
        output.print_facts(path, facts)


def _run_facts(path: Path) -> dict[str, Any]:
    from harda.inference import folder
    from harda.model.file import read_info

    info = read_info(path / folder.MODEL if path.is_dir() else path)
    metrics = folder.read_metrics(path) if path.is_dir() else {}
    settings = info.settings.model_dump(include={"method", "backbone", "recipe", "seed", "steps"})
    shown = {key: value for key, value in metrics.items() if key != "losses"}
    return {
        "kind": "run",
        **settings,
        **dict(info.spec),
        "classes": info.classes,
        "frontends": [member.frontend for member in info.members],
        **({"event_settings": info.events.model_dump()} if info.events else {}),
        **shown,
    }


def _raw_facts(path: Path, reading: dict[str, Any]) -> dict[str, Any]:
    from harda.configs import check
    from harda.data.diagnosis import describe
    from harda.data.reading import ReadOptions, read_recording
    from harda.data.reading.layout import label_file_at

    options = check(ReadOptions, reading, "Options")
    if found := label_file_at(path, options):
        ends = [end if math.isfinite(end) else None for end in found.ends.tolist()]
        rows = zip(found.starts.tolist(), ends, found.labels, strict=True)
        intervals = [{"start": start, "end": end, "label": found.classes[label]} for start, end, label in rows]
        return {"kind": "labels", "intervals": intervals}
    return {"kind": "recording", **describe(read_recording(path, **reading))}
