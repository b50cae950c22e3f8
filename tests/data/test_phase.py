from pathlib import Path

import numpy as np
import pytest

from harda import Dataset, HardaError, read_packets
from harda.configs.schema import DatasetPreset
from harda.data import phase, store
from harda.data.recording import Part, Recording
from harda.data.writing import Prepared, write_dataset

CARRIERS = np.r_[-26:0, 1:27]
CHANNELS = tuple(f"antenna{antenna}_subcarrier{carrier:+}" for antenna in (1, 2) for carrier in CARRIERS)


@pytest.mark.parametrize("cleaning", ["line", "ratio"])
def test_a_still_room_has_one_phase_whatever_the_clocks_do(cleaning):
    rng = np.random.default_rng(0)
    room = np.concatenate([1 + 0.6 * np.exp(1j * delay * CARRIERS) for delay in (0.2, 0.3)])
    errors = np.exp(1j * (rng.uniform(-3, 3, (50, 1)) + rng.uniform(-1, 1, (50, 1)) * np.tile(CARRIERS, 2)))
    cleaned = phase.cleaned_phases(room * errors, CHANNELS, cleaning)
    np.testing.assert_allclose(cleaned, cleaned[:1].repeat(50, axis=0), atol=1e-4)
    assert np.ptp(cleaned[0]) > 1  # the room's own curve stays
    if cleaning == "ratio":
        np.testing.assert_allclose(cleaned[0, :52], np.angle(room[:52] / room[52:]), atol=1e-5)


def test_a_zero_is_half_of_its_own_packets_weakest_reading():
    np.testing.assert_allclose(phase.decibels(np.array([[0, 20j], [2, 0]])), [[20, 26.02], [6.02, 0]], atol=0.01)


@pytest.mark.parametrize("held_bytes", [0, 2**20])
def test_a_data_set_gives_its_phases_only_when_asked(monkeypatch, held_bytes):
    monkeypatch.setattr(store, "MOST_BYTES_HELD", held_bytes)
    names = CHANNELS[:3] + phase.phase_names(CHANNELS[:3], "ratio")
    signal = np.random.default_rng(0).uniform(-np.pi, np.pi, (8, 6)).astype(np.float32)
    signal[0, 3:5] = np.pi, -np.pi
    recording = Recording("a", signal, names, ("dB",) * 3 + ("rad",) * 3, 4.0)
    prepared = Prepared(DatasetPreset(window_seconds=1, stride_seconds=1), [Part(recording, "a", "train")])
    write_dataset(Path("set.h5"), "set", prepared)
    dataset, expected = Dataset("set.h5"), signal.reshape(2, 4, 6).swapaxes(1, 2)
    asked = Dataset("set.h5", phase=True)
    np.testing.assert_array_equal(dataset.windows("a", "train"), expected[:, :3])
    np.testing.assert_allclose(asked.windows("a", "train"), expected, atol=1e-4)
    assert (dataset.info.spec.channels, asked.info.spec.channels) == (names[:3], names)


def test_a_data_set_without_phase_says_so(dataset):
    assert not dataset.has_phase
    with pytest.raises(HardaError, match="holds no phase"):
        Dataset(dataset.path, phase=True)


@pytest.mark.parametrize(
    "name", ["csiread_sample_0x1_ap.dat", "csiread_atheros.dat", "csiread_picoscenes_qca9300.csi", "esp32_csi.csv"]
)
def test_each_real_cards_phase_is_noise_until_it_is_cleaned(real_data, name):
    def steadiness(angles):
        return np.abs(np.exp(1j * np.diff(angles, axis=0)).mean())

    packets = read_packets(real_data / "csi-captures" / name)
    assert steadiness(np.angle(packets.csi)) < 0.4
    assert steadiness(phase.cleaned_phases(packets.csi, packets.channels, packets.cleaning)) > 0.9
