from math import exp, log

import numpy as np
import pytest
import torch
from torch import nn

from harda import Adapter
from harda.configs.schema import Settings
from harda.methods import Batch
from harda.methods.iimt import IIMT, virtual_labels
from harda.methods.mixup import mixing_weights
from harda.networks.discriminator import reverse_gradient
from harda.networks.network import Network


def test_virtual_labels_are_averaged_then_sharpened():
    views = torch.tensor([[[0.9, 0.1]], [[0.6, 0.4]]]).log()  # the mean is (3/4, 1/4), and its square (9, 1) / 16
    assert virtual_labels(views, 0.5)[0].tolist() == pytest.approx([0.9, 0.1])
    assert virtual_labels(views, 1e-4)[0].tolist() == [1, 0]


def test_the_first_sample_dominates_a_mix():
    weights = mixing_weights(np.random.default_rng(0), 1.0, torch.zeros(10_000))
    assert weights.min() >= 0.5
    assert weights.mean() == pytest.approx(0.75, abs=0.01)  # Beta(1, 1) is uniform


def test_gradient_reversal_keeps_values_and_turns_gradients():
    features = torch.tensor([1.0, 2.0], requires_grad=True)
    turned = reverse_gradient(features, 0.5)
    (turned * torch.tensor([2.0, 4.0])).sum().backward()
    assert (turned.tolist(), features.grad.tolist()) == ([1, 2], [-1, -2])


class Square(nn.Module):
    """Two features: the square of the input's one value, and 0."""

    def forward(self, x):
        return torch.cat([x[:, 0] ** 2, 0 * x[:, 0]], dim=1)


class Quarter:
    def beta(self, a, b, size):
        return np.full(size, 0.25)


def worked_terms(**settings):
    """Logits are (x², 0), the discriminator's logit is x², and every mix is 3 to 1."""
    network = Network((1, 1), nn.Identity(), Square(), 2)
    method = IIMT(network, Settings(iimt=settings))
    method.discriminator.layers = nn.Linear(2, 1)
    for layer in (network.head, method.discriminator.layers):
        nn.init.eye_(layer.weight)
        nn.init.zeros_(layer.bias)
    source, views = torch.tensor([2.0, 0.0]), torch.tensor([[0.0, 1.0], [1.0, 1.0]])
    batch = Batch(source.view(2, 1, 1), torch.eye(2), views.view(2, 2, 1, 1), step=1, steps=5, rng=Quarter())
    return {name: term.item() for name, term in method.losses(network, batch).items()}


def p(x):
    """The probability of class 0, and of "source", for the input x."""
    return 1 / (1 + exp(-x * x))


def entropy(label, x):
    return -label * log(p(x)) - (1 - label) * log(1 - p(x))


def squared(label, x):
    return 2 * (p(x) - label) ** 2


def test_each_term_equals_its_value_worked_by_hand():
    q0, q1 = (mean**2 / (mean**2 + (1 - mean) ** 2) for mean in ((p(0) + p(1)) / 2, p(1)))
    # The source-dominant mixes are 1.5 and 0.25, and the target-dominant ones 0.5 and 0.75.
    source_dominant = entropy(0.75 + 0.25 * q0, 1.5) + entropy(0.25 * q1, 0.25)
    target_dominant = squared(0.75 * q0 + 0.25, 0.5) + squared(0.75 * q1, 0.75)
    expected = {
        "source": (entropy(0.75, 1.5) + entropy(0.25, 0.5)) / 2,
        "target": 0.25 * (squared(0.75 * q0 + 0.25 * q1, 0.25) + squared(0.75 * q1 + 0.25 * q0, 0.75)) / 2,
        "inter": (source_dominant + target_dominant) / 2,
        "feature": ((2.25 - 3) ** 2 + (0.0625 - 0.25) ** 2) / 4 + ((0.25 - 1) ** 2 + (0.5625 - 0.75) ** 2) / 4,
        "domain": -(log(p(1.5)) + log(p(0.25))) / 2 - (log(1 - p(0.5)) + log(1 - p(0.75))) / 2,
    }
    assert worked_terms() == pytest.approx(expected, rel=1e-5)
    weights = {"source": 2, "target": 3, "inter": 4, "feature": 5, "domain": 6}
    weighted = worked_terms(**{f"{name}_weight": weight for name, weight in weights.items()})
    assert weighted == pytest.approx({name: weights[name] * value for name, value in expected.items()}, rel=1e-5)


def test_without_inter_domain_mixup_the_adversary_sees_unmixed_samples():
    terms = worked_terms(inter_mixup=False)
    assert terms.keys() == {"source", "target", "domain"}
    assert terms["domain"] == pytest.approx(-(log(p(2)) + log(p(0)) + log(1 - p(0)) + log(1 - p(1))) / 2, rel=1e-5)


@pytest.mark.parametrize("term", ["source", "target", "inter", "feature", "domain"])
def test_turning_a_term_off_changes_the_weights(waves, same_weights, term):
    def fit(weight):
        adapter = Adapter(recipe="paper", steps=4, options={"iimt": {f"{term}_weight": weight}})
        return adapter.fit(*waves(), X_target=waves(seed=1)[0])

    assert same_weights(fit(1), fit(1))
    assert not same_weights(fit(1), fit(0))


def test_virtual_labels_average_the_views_with_pseudo_labels_before_sharpening():
    views = torch.tensor([[[0.9, 0.1]], [[0.7, 0.3]]]).log()
    expected = torch.tensor([[0.4**2, 0.6**2]]) / (0.4**2 + 0.6**2)
    torch.testing.assert_close(virtual_labels(views, 0.5, torch.tensor([[0.0, 1.0]])), expected)
