"""CoTMix: each window is contrasted with its temporal mix with the other domain (Eldele et al. 2023).

The mix, the four terms and their settings for HAR were checked against the authors' code (emadeldeen24/CoTMix and
AdaTime). Here the span is a share of the window, so that it suits other lengths, and a domain's windows and their mixes
pass as one batch.
"""

from typing import Annotated

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from harda.methods.base import Batch, Method
from harda.methods.distances import same_class
from harda.methods.vada import entropy
from harda.networks.network import Network


def temporal_mixup(dominant: Tensor, other: Tensor, ratio: float, reach: int) -> Tensor:
    """x_i = ratio * dominant_i + (1 - ratio) * mean(other[i - reach : i + reach]), where time wraps around."""
    wrapped = torch.cat([other[..., -reach:], other, other[..., : reach - 1]], dim=-1)
    return wrapped.unfold(-1, 2 * reach, 1).mean(dim=-1).lerp(dominant, ratio)


def contrastive(outputs: Tensor, alike: Tensor, temperature: float) -> Tensor:
    """The cross-entropy of picking, by inner product and among all other rows, those that are `alike` to a row."""
    itself = torch.eye(len(outputs), dtype=torch.bool, device=outputs.device)
    log_chances = (outputs @ outputs.T / temperature).masked_fill(itself, -torch.inf).log_softmax(dim=1)
    positive = alike & ~itself
    return -(log_chances.masked_fill(~positive, 0).sum(dim=1) / positive.sum(dim=1)).mean()


class CoTMix(Method):
    class Options(Method.Options):
        """The authors' values for HAR."""

        ratio: Annotated[float, Field(gt=0.5, le=1)] = 0.9  # the window's own share of its mix
        span: Annotated[float, Field(gt=0, le=1)] = 14 / 128  # of a window, over which the other domain is averaged
        temperature: PositiveFloat = 0.2  # of the contrastive terms
        source_weight: NonNegativeFloat = 0.78  # of the source's cross-entropy
        class_weight: NonNegativeFloat = 0.02  # their 0.1, which their code multiplies by the temperature
        target_weight: NonNegativeFloat = 0.1  # of the target's contrastive term
        entropy_weight: NonNegativeFloat = 0.05  # of the target's entropy

    def losses(self, network: Network, batch: Batch) -> dict[str, Tensor]:
        options, x_s, x_t, size = self.options, batch.source, batch.target[0], len(batch.source)
        reach = max(int(options.span * x_s.shape[-1] / 2), 1)
        # A batch for each domain, of its windows and their mixes, so that batch norm standardises it by itself.
        source, target = (
            network.classify(network.encode(torch.cat([own, temporal_mixup(own, other, options.ratio, reach)])))
            for own, other in ((x_s, x_t), (x_t, x_s))
        )
        by_class = same_class(batch.labels).repeat(2, 2)
        by_window = torch.eye(size, dtype=torch.bool, device=x_s.device).repeat(2, 2)
        return {
            "source": options.source_weight * cross_entropy(source[:size], batch.labels),
            "source_contrast": options.class_weight * contrastive(source, by_class, options.temperature),
            "target_contrast": options.target_weight * contrastive(normalize(target), by_window, options.temperature),
            "entropy": options.entropy_weight * entropy(target[:size]),
        }
