import numpy as np
import pytest
from scipy.interpolate import PchipInterpolator

from harda.data.cubic import pchip


@pytest.mark.parametrize("count", [2, 3, 4, 50])
def test_the_cubic_is_scipys(count):
    rng = np.random.default_rng(count)
    times = np.cumsum(rng.exponential(1, count))
    values = np.hstack([rng.normal(size=(count, 200)), rng.integers(0, 3, (count, 200))]).astype(np.float32)
    at = np.r_[times, rng.uniform(times[0], times[-1], 300)]
    np.testing.assert_allclose(pchip(times, values, at), PchipInterpolator(times, values)(at), atol=1e-9)
