"""Fixed transforms of raw windows that ship inside the model.

A stored model names its front end, so what a released name computes must never change.
"""

from harda.frontends.csi import Doppler, DopplerPower, Lags
from harda.frontends.general import Decimate, Frontend, InstanceNorm
from harda.frontends.imu import Heading, Measures, Shape, Spectra

__all__ = ["FRONTENDS", "Frontend"]

FRONTENDS: dict[str, type[Frontend]] = {
    "raw": Frontend,
    "decimate": Decimate,
    "instance-norm": InstanceNorm,
    "shape": Shape,
    "heading": Heading,
    "spectra": Spectra,
    "measures": Measures,
    "doppler": Doppler,
    "doppler-power": DopplerPower,
    "lags": Lags,
}
