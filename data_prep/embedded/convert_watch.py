"""Make watch.npz from the wheel of seglearn 1.2.5.

    pip download --no-deps seglearn==1.2.5
    python data_prep/embedded/convert_watch.py seglearn-1.2.5-py3-none-any.whl

Samples become 16-bit integers in steps of 0.001 g and 0.001 rad/s. Nothing else changes.
"""

import hashlib
import io
import sys
import zipfile
from pathlib import Path

import numpy as np

SHA256 = "eb122f23cdf06ef6bd6c6c5312958ec5cf9d038e2e6d457b8081662c75a42537"
STEP = 0.001


def convert(wheel: Path, out: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        content = archive.read("seglearn/data/watch_dataset.npy")
    if hashlib.sha256(content).hexdigest() != SHA256:  # it is a pickle, so only the known one is loaded
        sys.exit(f"{wheel} does not hold the watch_dataset.npy of seglearn 1.2.5.")
    original = np.load(io.BytesIO(content), allow_pickle=True).item()
    np.savez_compressed(
        out,
        signal=np.asfortranarray(np.round(np.concatenate(original["X"]) / STEP).astype(np.int16)),
        step=STEP,
        length=[len(signal) for signal in original["X"]],
        exercise=original["y"],
        subject=original["subject"],
        arm=np.where(original["side"] == 1, "right", "left"),
        classes=original["y_labels"],
    )


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(__file__).with_name("watch.npz"))
