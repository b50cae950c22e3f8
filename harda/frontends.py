"""Fixed transforms of raw windows that ship inside the model.

A stored model names its front end, so what a released name computes must never change.
"""

from collections.abc import Callable

from torch import nn

from harda.data.windows import WindowSpec

FRONTENDS: dict[str, Callable[[WindowSpec], nn.Module]] = {
    "raw": nn.Identity,
}
