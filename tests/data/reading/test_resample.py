import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harda import HardaError, read_recording
from harda.data.reading import resample
from harda.data.recording import Recording
from harda.data.splits import split_in_blocks

seeded = settings(derandomize=True, max_examples=30, deadline=None, database=None)


def tone(hz, times):
    return pd.DataFrame({"time (s)": times, "value": 3 + np.sin(2 * np.pi * hz * times)})


@seeded
@given(st.floats(20, 400), st.floats(10, 120), st.floats(0, 0.2), st.integers(0, 100))
def test_a_slow_tone_survives_any_rates_jitter_and_loss(native_hz, rate_hz, jitter, seed):
    rng, count = np.random.default_rng(seed), int(8 * native_hz)
    times = (np.arange(count) + rng.uniform(-jitter, jitter, count))[rng.random(count) > 0.03] / native_hz
    recording = read_recording(tone(0.7, times), rate=rate_hz)
    grid = times[0] + np.arange(len(recording.signal)) / rate_hz
    assert times[-1] - 1 / rate_hz < grid[-1] < times[-1] + 1e-3
    assert recording.reports[0].rate_hz == pytest.approx(native_hz, rel=0.02)
    np.testing.assert_allclose(recording.signal[10:-10, 0], tone(0.7, grid)["value"][10:-10], atol=0.05)


@seeded
@given(st.floats(130, 500), st.floats(31, 60))
def test_what_the_new_rate_cannot_hold_is_filtered_out(native_hz, hz):
    signal = read_recording(tone(hz, np.arange(1000) / native_hz), rate=50).signal[12:-12]
    assert np.abs(signal - 3).mean() < 0.1  # unfiltered, it would be 0.64


def test_blocks_leave_no_seam(monkeypatch):
    frame = tone(3, np.arange(3000) / 103)
    whole = read_recording(frame, rate=40).signal
    monkeypatch.setattr(resample, "BLOCK", 600)
    np.testing.assert_allclose(read_recording(frame, rate=40).signal, whole, atol=1e-6)


def test_too_large_a_result_is_refused_before_it_is_made():
    with pytest.raises(HardaError, match="Lower --rate"):
        read_recording(tone(0.1, np.arange(600_000) / 2), rate=5000)


@seeded
@given(st.integers(1, 5000), st.integers(2, 60), st.integers(1, 60))
def test_blocks_of_time_share_no_sample_and_lose_none(samples, length, stride):
    recording = Recording("r", np.arange(samples)[:, None], rate_hz=10)
    blocks = list(split_in_blocks(recording, length, stride))
    assert np.concatenate([block.signal[:, 0] for block, _ in blocks]).tolist() == list(range(samples))
    assert all(block.stretches == {0: block.signal[0, 0] / 10} for block, _ in blocks)
    if samples > 12 * length and stride <= length:
        assert 0.15 < sum(len(block.signal) for block, split in blocks if split == "test") / samples < 0.45
