import numpy as np
import pytest
from scipy.signal import firwin

from harda.data.filters import decimated, windowed_sinc


def test_the_taps_are_scipys():
    np.testing.assert_allclose(windowed_sinc(0.3, np.kaiser(61, 5)), firwin(61, 0.3, window=("kaiser", 5)), atol=1e-12)
    np.testing.assert_allclose(windowed_sinc(0.04, np.hamming(161)), firwin(161, 0.04), atol=1e-12)


@pytest.mark.parametrize(("count", "factor"), [(41, 2), (104, 2), (105, 2), (1000, 3), (500, 20)])
def test_decimating_keeps_every_nth_of_the_convolution(count, factor):
    values, taps = np.random.default_rng(0).normal(size=count), firwin(41, 0.3)
    np.testing.assert_allclose(decimated(values, taps, factor), np.convolve(values, taps, "valid")[::factor])
