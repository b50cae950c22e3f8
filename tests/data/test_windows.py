import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harda.data.recording import Recording
from harda.data.splits import split_windows
from harda.data.windows import Windows, find_stride, follows, window_labels, window_starts

seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


@seeded
@given(st.lists(st.integers(1, 40), min_size=1, max_size=5), st.integers(1, 20), st.integers(1, 20))
def test_windows_fill_each_stretch_and_never_span_two(lengths, length, stride):
    stretch = np.repeat(np.arange(len(lengths)), lengths)
    firsts = np.cumsum([0, *lengths[:-1]])
    recording = Recording("r", stretch[:, None], stretches=dict.fromkeys(firsts.tolist(), 0.0))
    starts = window_starts(recording, length, stride)
    assert (stretch[starts] == stretch[starts + length - 1]).all()
    assert len(starts) == sum((each - length) // stride + 1 for each in lengths if each >= length)


@pytest.mark.parametrize(
    ("labels", "rule", "expected"),
    [
        ([0, 0, 0, 0, 1], "last", 1),
        ([0, 0, 0, 0, -1], "last", -1),
        ([0, 0, 0, 0, 1], "all", -1),
        ([1, 1, 1, 1, 1], "all", 1),
        ([1] * 30 + [-1] * 20, 0.6, -1),
        ([1] * 31 + [0] * 19, 0.6, 1),
    ],
)
def test_label_rules(labels, rule, expected):
    assert window_labels(np.array(labels), np.array([0]), len(labels), rule).tolist() == [expected]


def test_a_cut_keeps_its_times():
    recording = Recording("r", np.zeros((30, 1)), rate_hz=10, stretches={0: 5.0, 20: 100.0})
    assert list(recording.cut(10, 25).spans()) == [(0, 10, 6.0), (10, 15, 100.0)]


@seeded
@given(st.integers(10, 300), st.integers(1, 8))
def test_overlapping_windows_share_no_sample_across_the_split(count, stride):
    windows = (stride * np.arange(count)[:, None] + np.arange(8))[:, None]
    split = split_windows(windows)
    assert not set(windows[split == "train"].ravel()) & set(windows[split == "test"].ravel())
    assert 0.6 <= (split == "train").mean() <= 0.8
    if stride == 8:
        assert "" not in split


def test_a_loop_over_windows_gives_each_of_them():
    signal = np.arange(40, dtype=np.float32).reshape(20, 2)
    windows = Windows(signal, np.array([0, 4, 12]), (2, 8))
    np.testing.assert_array_equal(list(windows), [signal[start : start + 8].T for start in (0, 4, 12)])


def test_only_shared_samples_show_the_order_of_a_bare_array():
    signal = np.random.default_rng(0).normal(size=(2, 200))
    overlapping, apart = (np.array([signal[:, at : at + 8] for at in range(0, 160, step)]) for step in (3, 8))
    assert (find_stride(overlapping), find_stride(apart), find_stride(overlapping[:1])) == (3, None, None)
    assert follows(Windows.of(overlapping), 3)[1:].all()
    assert not follows(apart, 8).any()
    assert follows(apart, 8, in_order=True)[1:].all()
