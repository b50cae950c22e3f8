"""The embedded smartwatch set (Burns et al. 2018): ten people, seven shoulder exercises, each arm, at 50 Hz.

Windows last 2.56 s and start 1.28 s apart. The domains are `subject1` to `subject10`, and the last 30% of each
recording is test data. With `--by arm` they are `left` and `right`, and subjects 8 to 10 are the test data.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from harda.configs import dataset_preset
from harda.data.recording import Part, Recording
from harda.data.sensors import IMU_CHANNELS, IMU_UNITS
from harda.data.splits import TRAIN_SHARE
from harda.data.writing import Prepared
from harda.errors import HardaError

FILE = Path(__file__).parent / "embedded" / "watch.npz"
LAST_TRAIN_SUBJECT = 7


def read(path: Path | None, by: str = "subject") -> Prepared:
    if path is not None:
        raise HardaError("The smartwatch set is embedded, so it takes no path: harda prepare watch")
    if by not in ("subject", "arm"):
        raise HardaError(f"Unknown --by {by!r} for the smartwatch set. Choose subject or arm.")
    return Prepared(dataset_preset("watch"), _parts(by))


def _parts(by: str) -> Iterator[Part]:
    with np.load(FILE) as stored:
        signals = np.split((stored["signal"] * stored["step"]).astype(np.float32), np.cumsum(stored["length"])[:-1])
        classes = tuple(stored["classes"].tolist())
        facts = zip(signals, stored["exercise"], stored["subject"], stored["arm"].tolist(), strict=True)
    for signal, exercise, subject, arm in facts:
        name, labels = f"subject{subject}-{arm}-{classes[exercise]}", np.full(len(signal), exercise)
        recording = Recording(name, signal, IMU_CHANNELS, IMU_UNITS, 50.0, labels, classes)
        if by == "arm":
            yield Part(recording, arm, "train" if subject <= LAST_TRAIN_SUBJECT else "test")
        else:
            edge = int(TRAIN_SHARE * len(signal))
            yield Part(recording.cut(0, edge), f"subject{subject}", "train")
            yield Part(recording.cut(edge, len(signal)), f"subject{subject}", "test")
