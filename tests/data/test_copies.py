import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from harda.data.copies import copied, marks


def test_a_real_recording_is_found_again_however_it_is_cut(watch):
    left, right = watch("left", every=1)[0], watch("right", every=1)[0]
    assert copied(marks(left[::3]), marks(left)).all()
    assert not copied(marks(right), marks(left)).any()
    signal = np.concatenate(left[:40:2], axis=1)
    shifted = sliding_window_view(signal[:, 37:], 128, axis=1)[:, ::64].swapaxes(0, 1)
    assert copied(marks(shifted), marks(left)).mean() > 0.8


def test_a_coarse_sensor_at_rest_is_no_copy():
    ours, theirs = np.random.default_rng(0).random((2, 2000, 3, 50)) > 0.98
    assert not copied(marks(ours), marks(theirs)).any()
