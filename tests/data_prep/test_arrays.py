import zipfile
from pathlib import Path

import numpy as np
import pytest

from harda import HardaError
from harda.data_prep import prepare


def test_windows_labels_and_facts_come_back(store, arrays):
    dataset = store(arrays | {"rate": 25, "channels": ["acc_x", "acc_y", "acc_z"], "modality": "IMU"})
    assert np.array_equal(dataset.windows("b", "test"), arrays["x"][150:180])
    assert np.array_equal(dataset.labels("b", "test"), arrays["y"][150:180])
    spec = dataset.info.spec
    assert (spec.rate_hz, spec.channels, spec.modality, spec.stride) == (25, ("acc_x", "acc_y", "acc_z"), "imu", None)


@pytest.mark.parametrize("labels", [[2, 10, -1], [2.0, 10.0, np.nan], [b"2", b" 10 ", b""]])
def test_unlabelled_is_no_class(store, arrays, labels):
    dataset = store(arrays | {"y": np.tile(labels, 90)})
    assert dataset.info.classes == ("2", "10")
    assert dataset.labels("a", "train")[:3].tolist() == ["2", "10", ""]


def test_the_default_split_ignores_labels_and_keeps_every_class_of_a_sorted_file(store, arrays):
    del arrays["split"]
    ordered = store(arrays | {"y": np.tile(np.repeat(["p", "q", "r"], 30), 3)})
    assert set(ordered.labels("a", "train")) == set(ordered.labels("a", "test")) == {"p", "q", "r"}
    assert np.array_equal(store(arrays, "other.h5").windows("a", "test"), ordered.windows("a", "test"))


@pytest.mark.parametrize(
    ("key", "spoil", "message"),
    [
        ("x", lambda x: np.where(np.arange(270)[:, None, None] == 5, np.nan, x), "NaN .* first in window 5"),
        ("x", lambda x: x.transpose(0, 2, 1), "transposed"),
        ("x", lambda x: x[:, 0], r"must be \(windows, channels, time\)"),
        ("y", lambda y: y[1:], "one value for each of 270"),
        ("y", lambda y: y.astype(object), "not safe to load"),
        ("split", lambda split: np.where(split == "test", "val", split), "'val'"),
        ("rate", lambda _: -1, "rate_hz = -1"),
    ],
)
def test_bad_arrays_are_named(store, arrays, key, spoil, message):
    with pytest.raises(HardaError, match=f"arrays.npz.*{message}"):
        store(arrays | {key: spoil(arrays.get(key))})


def test_a_missing_key_and_a_cut_off_file_are_named(store, arrays):
    del arrays["domain"]
    with pytest.raises(HardaError, match="lacks domain"):
        store(arrays)
    Path("cut.npz").write_bytes(Path("arrays.npz").read_bytes()[:5000])
    with pytest.raises(HardaError, match="cut off"):
        prepare("arrays", "cut.npz")


@pytest.mark.parametrize(
    ("stated_bytes", "message"), [(None, r"x claims the shape \(1099511627776, 2, 8\)"), (2**50, "limit of 16 GiB")]
)
def test_a_header_that_claims_too_much_reserves_nothing(stated_bytes, message):
    np.savez("big.npz", y=[0, 1], domain=["a", "b"])
    with zipfile.ZipFile("big.npz", "a") as archive:
        with archive.open("x.npy", "w") as file:
            np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (2**40, 2, 8)})
        archive.getinfo("x.npy").file_size = stated_bytes or archive.getinfo("x.npy").file_size
    with pytest.raises(HardaError, match=f"big.npz.*{message}"):
        prepare("arrays", "big.npz")


@pytest.mark.parametrize(("key", "message"), [("y", "40,000 different labels"), ("domain", "40,000 domains")])
def test_a_number_for_each_window_is_no_class_or_domain(store, key, message):
    arrays = {"x": np.zeros((40_000, 1, 2)), "y": np.zeros(40_000), "domain": np.zeros(40_000)}
    with pytest.raises(HardaError, match=message):
        store(arrays | {key: np.arange(40_000)})
