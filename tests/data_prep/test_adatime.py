from pathlib import Path

import numpy as np
import pytest
import torch

from harda import HardaError
from harda.data_prep import prepare


def write(folder, content):
    Path(folder).mkdir()
    for split in ("train", "test"):
        torch.save(content, f"{folder}/{split}_7.pt")


def test_wisdm_has_numpy_arrays_with_time_first():
    samples = np.random.default_rng(0).normal(size=(4, 128, 3))
    write("WISDM", {"samples": samples, "labels": np.array([0, 5, 1, 1], np.int8)})
    dataset = prepare("adatime", "WISDM")
    assert np.array_equal(dataset.windows("subject7", "test"), samples.transpose(0, 2, 1).astype(np.float32))
    assert dataset.labels("subject7", "test").tolist() == ["downstairs", "walking", "jogging", "jogging"]


def test_an_unknown_label_is_named():
    write("HAR", {"samples": torch.zeros(2, 9, 128), "labels": torch.tensor([0.0, 6.0])})
    with pytest.raises(HardaError, match="unknown label code 6"):
        prepare("adatime", "HAR")


class Touch:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def test_a_file_cannot_run_code():
    write("HAR", {"samples": Touch(), "labels": torch.zeros(1)})
    with pytest.raises(HardaError, match="not safe to load"):
        prepare("adatime", "HAR")
    assert not Path("ran").exists()


@pytest.mark.parametrize(("name", "subjects", "channels"), [("har", 17, 9), ("wisdm", 19, 3)])
def test_the_real_files(real_data, name, subjects, channels):
    dataset = prepare("adatime", real_data / f"adatime-{name}.zip")
    assert (len(dataset.domains), dataset.info.spec.shape) == (subjects, (channels, 128))
    assert dataset.info.protocol == f"adatime-{name}"
