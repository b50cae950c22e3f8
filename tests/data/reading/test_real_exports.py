import json

import numpy as np
import pytest
from scipy.io import loadmat

from harda.data.reading import ReadOptions
from harda.data.reading.captures import read_capture


@pytest.mark.parametrize(
    ("name", "rates", "sensors", "gravity"),
    [
        ("phyphox", [102.8, 100.0], "acc gyro", {"acc": True}),
        ("sensor_logger", [49.4] * 3, "acc gyro linear_acc", {"acc": True, "linear_acc": False}),
        ("metawear", [12.5, 25], "acc gyro", {"acc": True}),
        ("shimmer_consensys.csv", [73.1], "acc_ln acc_wr gyro mag", None),
        ("movella_dot.csv", [60], "linear_acc euler", {"linear_acc": False}),
        ("actigraph_raw.csv", [30], "acc", {"acc": True}),
        ("axivity_ax3_unix.csv", [99], "acc", {"acc": True}),
        ("edge_impulse.csv", [100], "acc gyro", {"acc": True}),
    ],
)
def test_an_export_is_read_with_no_options(real_data, harda, name, rates, sensors, gravity):
    facts = json.loads(harda("inspect --json", real_data / "exports" / name).out)
    assert [file["rate_hz"] for file in facts["files"]] == pytest.approx(rates, rel=0.01)
    assert facts["channels"] == [f"{sensor}_{axis}" for sensor in sensors.split() for axis in "xyz"]
    assert facts["gaps"] == []
    assert gravity in (None, facts["gravity"])
    assert all(file["rows_read"] == file["rows_used"] + sum(file["dropped"].values()) for file in facts["files"])
    assert "rows read" in harda("inspect", real_data / "exports" / name).out


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("exports/actigraph_counts_not_raw.csv", "activity counts"),
        ("exports/mislabelled_time_unit.csv", "'Time (s)' says s"),
        ("csi-captures/csikit_example_4358.pcap", "--chip"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_for_its_reason(real_data, harda, name, cause):
    assert cause in harda("inspect", real_data / name, fails=True).err


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("labels_elan_tab.txt", [33.058, 38.286, "n"]),
        ("labels_intervals_seconds.csv", [1, 145, "On Table"]),
        ("labels_intervals_epoch_ns.csv", [1454956132.986, 1454956366.574, "On Table"]),
    ],
)
def test_a_label_file(real_data, harda, name, first):
    interval = json.loads(harda("inspect --json", real_data / "exports" / name).out)["intervals"][0]
    assert list(interval.values()) == pytest.approx(first, abs=1e-3)


def amplitudes(path, **options):
    return 10 ** (np.stack(list(read_capture(path, ReadOptions(**options)).values.values()), axis=1) / 20)


@pytest.mark.parametrize("name", ["csikit_example", "csikit_log.all_csi.6.7.6"])
def test_intel_amplitudes_match_the_reference(real_data, name):
    packets = loadmat(real_data / f"csi-captures/{name}.mat")["csi_scaled"].ravel()
    expected = np.abs([packet[0].ravel() for packet in packets])  # each is (senders, receivers, subcarriers)
    got = amplitudes(real_data / f"csi-captures/{name}.dat")
    np.testing.assert_allclose(got[expected > 0], expected[expected > 0], rtol=1e-4)


def test_nexmon_amplitudes_match_the_reference(real_data):
    expected = np.abs(loadmat(real_data / "csi-captures/csikit_example_4358.mat")["csi_buff"][:1])
    got = amplitudes(real_data / "csi-captures/csikit_example_4358.pcap", chip="4358")
    np.testing.assert_allclose(got, expected[:, np.r_[134:255, 2:123]], rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "rate_hz", "rows", "dropped"),
    [
        ("csiread_sample_0x1_ap.dat", 10, 540, 0),
        ("esp32_csi.csv", 63, 199, 1),
        ("csikit_log.all_csi.6.7.6.dat", None, 29, 0),
    ],
)
def test_a_captures_rate_and_rows(real_data, harda, name, rate_hz, rows, dropped):
    facts = json.loads(harda("inspect --json", real_data / "csi-captures" / name).out)
    assert facts["rate_hz"] == (rate_hz and pytest.approx(rate_hz, rel=0.02))
    assert (facts["files"][0]["rows_read"], facts["files"][0]["rows_used"]) == (rows, rows - dropped)
