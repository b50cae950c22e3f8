"""IIMT: inter- and intra-domain mixup training (Yan et al. 2020, arXiv:2001.00677).

Names follow the paper: x is an input, z its features, y a source label and q a virtual or mixed label. The suffix
`st` is the source-dominant mix, `ts` the target-dominant one, and `ss` and `tt` the mixes within a domain.

`virtual_labels` is Section 2.1, and `mix` and `mixing_weights` are Eq. 1 and 2. `IIMT.losses` sums the terms as in Eq.
9. Where the paper leaves a choice open, harda reads it as follows.

- Eq. 6 prints the source-dominant mix twice. Its second term takes the target-dominant one. The encoder gets the
  adversary's gradient reversed, at a strength that rises as in DANN.
- Eq. 9's first term is the inter-domain label loss. It and Eq. 5 apply in both directions, and the two are added.
- Eq. 5 is a mean over features: the text says MSE, and the formula's sum swamps the other terms. Eq. 8 sums over
  classes.
- No gradient flows through virtual labels or through Eq. 4's target. Each sample has its own λ.
- The four mixed batches go through the encoder as one, and so do the views with the source, so that batch norm sees
  both domains together.
- The rows of Table 4 are the source's cross-entropy; DANN; the two intra-domain terms in place of that cross-entropy;
  plus the inter-domain label term, with the adversary now on mixed samples; plus the feature term.

Where an earlier step has made pseudo-labels, they are averaged with the mean over the views before it is sharpened.
"""

import math

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import cross_entropy, mse_loss

from harda.configs.schema import Settings
from harda.methods.base import Batch, Method
from harda.methods.mixup import mix, mix_within, mixing_weights
from harda.networks.discriminator import Discriminator
from harda.networks.network import Network


def virtual_labels(view_logits: Tensor, temperature: float, pseudo_labels: Tensor | None = None) -> Tensor:
    """Section 2.1: from the logits of K views, (K, batch, classes), to their sharpened mean prediction.

    Where an earlier step has made `pseudo_labels`, the views' mean is first averaged with those.
    """
    log_mean = view_logits.log_softmax(dim=-1).logsumexp(dim=0) - math.log(len(view_logits))
    if pseudo_labels is not None:
        log_mean = log_mean.logaddexp(pseudo_labels.log())
    return (log_mean / temperature).softmax(dim=-1)  # in logs, where a low temperature cannot underflow


def squared_error(logits: Tensor, labels: Tensor) -> Tensor:
    """Eq. 8: the squared distance from prediction to label, summed over classes and averaged over the batch."""
    return (logits.softmax(dim=-1) - labels).square().sum(dim=-1).mean()


class IIMT(Method):
    class Options(Method.Options):
        alpha: PositiveFloat = 0.75  # of the Beta distribution that mixing weights come from
        views: PositiveInt = 2  # K, the augmented views whose predictions make a virtual label
        temperature: PositiveFloat = 0.5  # T, which sharpens the virtual labels
        inter_mixup: bool = True  # false: no mixing across domains, so the adversary sees unmixed samples
        inter_weight: NonNegativeFloat = 1.0  # of Eq. 3
        domain_weight: NonNegativeFloat = 1.0  # of Eq. 6
        feature_weight: NonNegativeFloat = 1.0  # of Eq. 5
        source_weight: NonNegativeFloat = 1.0  # of Eq. 7
        target_weight: NonNegativeFloat = 1.0  # of Eq. 8; it is reached at the last step, from 0

    def __init__(self, network: Network, settings: Settings) -> None:
        super().__init__(network, settings)
        self.views = self.options.views
        self.discriminator = Discriminator(network.head.in_features)

    def losses(self, network: Network, batch: Batch) -> dict[str, Tensor]:
        options, size = self.options, len(batch.source)
        x_s, y_s, x_t = batch.source, batch.labels, batch.target[0]

        # Each of the two passes is one batch, so that batch norm sees both domains together.
        with torch.no_grad():
            z = network.encode(torch.cat([x_s, *batch.target])).unflatten(0, (-1, size))
            z_s, z_t = z[0], z[1]
            q_t = virtual_labels(network.classify(z[1:]), options.temperature, batch.pseudo_labels)

        lam = mixing_weights(batch.rng, options.alpha, x_s) if options.inter_mixup else x_s.new_ones(size)
        x_st, x_ts = mix(x_s, x_t, lam), mix(x_t, x_s, lam)  # Eq. 1
        q_st, q_ts = mix(y_s, q_t, lam), mix(q_t, y_s, lam)  # Eq. 2
        x_ss, y_ss = mix_within(x_s, y_s, batch.rng, options.alpha)
        x_tt, q_tt = mix_within(x_t, q_t, batch.rng, options.alpha)

        features = network.encode(torch.cat([x_st, x_ts, x_ss, x_tt]))
        z_st, z_ts, _, _ = features.split(size)
        h_st, h_ts, h_ss, h_tt = network.classify(features).split(size)

        terms = {  # weighted as in Eq. 9
            "source": options.source_weight * cross_entropy(h_ss, y_ss),  # Eq. 7
            "target": options.target_weight * batch.progress * squared_error(h_tt, q_tt),  # Eq. 8
            "domain": options.domain_weight * self.discriminator(z_st, z_ts, batch.progress),  # Eq. 6
        }
        if options.inter_mixup:
            inter = cross_entropy(h_st, q_st) + squared_error(h_ts, q_ts)  # Eq. 3, both ways
            feature = mse_loss(z_st, mix(z_s, z_t, lam)) + mse_loss(z_ts, mix(z_t, z_s, lam))  # Eq. 4 and 5, both ways
            terms |= {"inter": options.inter_weight * inter, "feature": options.feature_weight * feature}
        return terms
