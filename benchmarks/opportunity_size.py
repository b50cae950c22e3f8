"""Time and memory of `prepare` and `adapt` on simulated files of OPPORTUNITY's full size. It measures no accuracy.

python benchmarks/opportunity_size.py MANIFEST.tsv [STEPS]

The manifest has the columns file, rows and windows_24_12. Without STEPS, `adapt` runs for its default length.
"""

import csv
import json
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
from measure import measure

from harda import Dataset
from harda.data_prep.opportunity_layout import LABELS


def simulate(archive: Path, manifest: list[dict[str, str]]) -> None:
    rng = np.random.default_rng(0)
    gestures = np.repeat(rng.choice(list(LABELS["gestures"][1]), 40), 50)
    values = np.where(rng.random((2000, 242)) < 0.02, "NaN", rng.integers(-400, 1000, (2000, 242)).astype(str))
    rows = [f"{' '.join(row)} 0 0 0 0 0 0 {gesture}\n" for row, gesture in zip(values, gestures, strict=True)]
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as out:
        for run in manifest:
            lines = (f"{round(row * 1000 / 30)} {rows[row % len(rows)]}" for row in range(int(run["rows"])))
            out.writestr(f"OpportunityUCIDataset/dataset/{run['file']}", "".join(lines))


def main(manifest_path: str, steps: str | None = None) -> None:
    manifest = list(csv.DictReader(Path(manifest_path).read_text().splitlines(), delimiter="\t"))
    with tempfile.TemporaryDirectory() as scratch:
        archive, data, run = (Path(scratch, name) for name in ("simulated.zip", "simulated.h5", "run"))
        simulate(archive, manifest)
        measure("prepare", "opportunity", archive, "--out", data)
        dataset = Dataset(data)
        counts = [
            count
            for domain in dataset.domains
            for split in ("train", "test")
            for count in dataset.index(domain, split)["stretch"].value_counts()
        ]
        if sorted(counts) != sorted(int(each["windows_24_12"]) for each in manifest):
            sys.exit("The runs' window counts differ from the manifest's.")
        print(f"{sum(counts)} windows of shape {dataset.info.spec.shape} in {len(counts)} runs, as in the manifest")
        length = ("--steps", steps) if steps else ()
        measure("adapt", "--data", data, "--source", "subject1", "--target", "subject2", "--out", run, *length)
        metrics = json.loads((run / "metrics.json").read_text())
        print(f"{metrics['steps']} steps, {metrics['step_seconds']:.3f} s a step")


if __name__ == "__main__":
    main(*sys.argv[1:])
