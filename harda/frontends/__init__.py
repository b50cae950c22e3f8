"""Fixed transforms of raw windows that ship inside the model.

A stored model names its front end, so what a released name computes must never change.
"""

from harda.data.phase import cleaning_of
from harda.data.windows import WindowSpec
from harda.frontends.csi import Doppler, DopplerPower, Lags, Movement
from harda.frontends.general import Decimate, Frontend, InstanceNorm
from harda.frontends.imu import Heading, Measures, Shape, Spectra
from harda.frontends.phase import OfAmplitudes, PhaseDoppler

__all__ = ["FRONTENDS", "Frontend", "new_frontend"]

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
    "movement": Movement,
    "phase-doppler": PhaseDoppler,
}


def new_frontend(name: str, spec: WindowSpec) -> Frontend:
    frontend = FRONTENDS[name]
    return OfAmplitudes(spec, frontend) if cleaning_of(spec.channels) and not frontend.needs_phase else frontend(spec)
