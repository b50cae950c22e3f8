"""Each rival's equations worked by hand, and what its own term does to a network."""

from functools import cache
from math import exp, log
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from torch import nn, tensor
from torch.nn.functional import normalize

from harda import Adapter
from harda.configs.schema import Settings
from harda.methods import Batch, find_method
from harda.methods.cdan import CDAN, certainty, multilinear
from harda.methods.coral import coral_distance
from harda.methods.cotmix import contrastive, temporal_mixup
from harda.methods.dan import squared_mmd
from harda.methods.jdda import discriminative_loss
from harda.methods.pi_model import PiModel, imbalance, inconsistency
from harda.methods.raincoat import sinkhorn_cost
from harda.methods.shot import SHOT, diversity, pseudo_labels
from harda.methods.vada import entropy
from harda.networks.discriminator import domain_loss
from harda.networks.network import Network
from harda.networks.time_frequency import TimeFrequency

RIVALS = ["dan", "coral", "jdda", "pi-model", "cdan", "shot", "cotmix", "raincoat"]


def small(features=8, classes=2):
    torch.manual_seed(0)
    network = Network((1, 4), nn.Identity(), nn.Sequential(nn.Flatten(), nn.Linear(4, features)), classes)
    source, *views = torch.randn(3, 16, 1, 4)
    labels = torch.eye(classes)[torch.arange(16) % classes]
    return network, lambda step: Batch(source, labels, torch.stack(views), step, 10, np.random.default_rng(0))


def test_dan_by_hand():
    # Of the 12 ordered pairs, 8 are at squared distance 9, so the mean is 6.
    across = sum(exp(-9 / (6 * width)) for width in (0.25, 0.5, 1, 2, 4))
    assert squared_mmd(torch.zeros(2, 1), torch.full((2, 1), 3.0)).item() == pytest.approx(5 + 5 - 2 * across)
    assert squared_mmd(torch.ones(2, 1), torch.ones(2, 1)).item() == 0


def test_coral_by_hand():
    source, target = tensor([[1.0, 1], [-1, -1]]), tensor([[6.0, 4], [4, 6]])  # [[2, 2], [2, 2]] and [[2, -2], [-2, 2]]
    assert coral_distance(source, target).item() == pytest.approx((4**2 + 4**2) / (4 * 2**2))


def test_jdda_by_hand():
    features, labels = tensor([[0.0], [2], [3]]), torch.eye(2)[[0, 0, 1]]  # 4 within; 9 and 1 between
    assert discriminative_loss(features, labels, margin=6).item() == pytest.approx(2 * (4**2 + 0 + 5**2) / 9)


def test_the_pi_model_by_hand():
    student, teacher = tensor([[0.6, 0.4], [0.9, 0.1]]), tensor([[1.0, 0], [0.5, 0.5]])
    assert inconsistency(student, teacher, tensor([1.0, 0])).item() == pytest.approx(0.4**2 / 2)
    assert imbalance(student).item() == pytest.approx(-log(0.75) - log(0.25))


def test_the_pi_models_teacher_is_a_running_mean_and_counts_only_where_it_is_sure():
    network, batch = small()
    method, before = PiModel(network, Settings(pimodel={"threshold": 0.968})), network.head.bias.detach().clone()
    network.head.bias.data[0] += 10
    assert method.losses(network, batch(5000))["consistency"] == 0
    torch.testing.assert_close(method.teacher.head.bias, before + tensor([0.1, 0]))
    method.teacher.head.bias.data[1] = 50
    assert method.losses(network, batch(5000))["consistency"].item() == pytest.approx(30, abs=0.1)


def test_cdan_by_hand():
    assert multilinear(tensor([[2.0, 4]]), tensor([[0.25, 0.75]])).tolist() == [[0.5, 1, 1.5, 3]]
    weights = certainty(tensor([[1.0, 0], [0.5, 0.5]]))
    assert weights.tolist() == pytest.approx([2 / 1.75, 1.5 / 1.75])
    logits = tensor([[0.0], [log(3)]])  # D is 1/2 and 3/4
    by_hand = (2 * log(2) + 1.5 * log(4 / 3)) / 3.5 + (log(2) + log(4)) / 2
    assert domain_loss(logits, logits, (weights, 1.0)).item() == pytest.approx(by_hand)


def test_cdans_discriminator_stays_small_with_many_classes():
    network, batch = small(features=64, classes=500)
    method = CDAN(network, Settings())
    assert method.discriminator.layers[0].in_features == 1024
    assert method.losses(network, batch(5))["domain"].item() == pytest.approx(log(2), abs=0.05)


def test_shot_by_hand():
    assert diversity(tensor([[0.9, 0.1], [0.6, 0.4]]).log()).item() == pytest.approx(
        0.75 * log(0.75) + 0.25 * log(0.25), abs=1e-4
    )
    features = tensor([[9.0, 0], [9, 1], [9, 2], [0, 9], [1, 9]])
    probabilities = tensor([[0.9, 0.1], [0.9, 0.1], [0.4, 0.6], [0.1, 0.9], [0.1, 0.9]])
    assert pseudo_labels(features, probabilities).tolist() == [0, 0, 0, 1, 1]  # the third goes with its neighbours


def test_shots_second_phase_moves_the_features_and_not_the_head():
    network, batch = small()
    sum(SHOT(network, Settings()).losses(network, batch(0)).values()).backward()
    assert [weight.grad for weight in network.head.parameters()] == [None, None]
    assert network.backbone[1].weight.grad.any()


def test_cotmix_by_hand():
    mixed = temporal_mixup(torch.ones(1, 1, 4), tensor([[[0.0, 4, 8, 12]]]), ratio=0.75, reach=1)
    assert mixed.flatten().tolist() == pytest.approx([0.75 + 0.25 * mean for mean in (6, 2, 6, 10)])
    outputs, alike = torch.eye(2).repeat(2, 1), torch.eye(2, dtype=torch.bool).repeat(2, 2)
    assert contrastive(outputs, alike, temperature=0.5).item() == pytest.approx(-log(exp(2) / (exp(2) + 2)))


def test_raincoat_by_hand():
    source, target = tensor([[0.0], [2]]), tensor([[3.0], [1]])  # the costs are [[9, 1], [1, 1]]
    assert sinkhorn_cost(source, target, blur=0.05).item() == pytest.approx(1, abs=1e-3)
    dear = 1 / (1 + exp(8 / (2 * 4)))  # the share of the mass that takes the dearer matching, at a blur of 4
    assert sinkhorn_cost(source, target, blur=4).item() == pytest.approx(dear * 5 + (1 - dear) * 1)


def test_raincoats_encoder_has_the_amplitude_and_phase_of_numpys_transform():
    encoder, x = TimeFrequency((1, 16)), torch.randn(3, 1, 16, generator=torch.Generator().manual_seed(0))
    encoder.mixing.data[0], encoder.mixing.data[1] = 0, 2  # times 2i
    expected = 2j * np.fft.rfft(100 * x.numpy() * np.hanning(17)[:16], norm="ortho")[..., :8]
    amplitude, phase = encoder.spectrum(100 * x).detach().chunk(2, dim=-1)
    np.testing.assert_allclose(amplitude.numpy() * np.exp(1j * phase.numpy()), expected, atol=0.5)


@pytest.mark.parametrize("method", RIVALS)
def test_a_rival_draws_nothing_from_torchs_generator(method):
    network, batch = small()
    loss, state = find_method(method)(network, Settings()), torch.get_rng_state()
    loss.losses(network, batch(3))
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("method", RIVALS)
def test_a_rival_follows_the_source_stage_of_the_default_recipe(waves, method):
    model = Adapter(method, steps=80, options={"members": 1}).fit(*waves(), X_target=waves(seed=1)[0])
    terms = [entry.keys() - {"step", "source"} for entry in model.training_["losses"][0]]
    assert not any(terms[:8])  # an entry for every ten steps
    assert all(terms[8:])
    assert terms[8]
    assert model.score(*waves(seed=2)) > 0.55  # a third is chance, and the training is short


def _transport(source, target):
    costs = cdist(normalize(source), normalize(target), "sqeuclidean")
    return costs[linear_sum_assignment(costs)].mean()


def _class_gap(seen):
    """How far apart the domains' mean features are, class by predicted class."""
    source, target = (multilinear(each, seen.head(each).softmax(dim=1)).mean(dim=0) for each in seen.features)
    return (source - target).norm() / source.norm()


def _mix_contrast(seen):
    both = torch.cat([seen.features[1], seen.encode(temporal_mixup(*seen.inputs[::-1], 0.9, 5))])
    return contrastive(normalize(seen.head(both)), torch.eye(len(both) // 2).bool().repeat(2, 2), 0.2)


def _view_gap(seen):
    gains = torch.from_numpy(np.random.default_rng(0).normal(1, 0.3, (*seen.inputs[1].shape[:2], 1))).float()
    one, other = (seen.head(seen.encode(x)).softmax(dim=1) for x in (seen.inputs[1], gains * seen.inputs[1]))
    return inconsistency(one, other, 1)


MEANT_TO_LOWER = [
    ("dan", "domain_weight", lambda seen: squared_mmd(*seen.features)),
    ("coral", "domain_weight", lambda seen: coral_distance(*seen.features)),
    ("jdda", "domain_weight", lambda seen: coral_distance(*seen.features)),
    ("pi-model", "target_weight", _view_gap),
    ("cdan", "domain_weight", _class_gap),
    ("shot", None, lambda seen: entropy(logits := seen.head(seen.features[1])) + diversity(logits)),
    ("cotmix", "target_weight", _mix_contrast),
    ("raincoat", "domain_weight", lambda seen: _transport(*seen.features)),
]


@pytest.fixture(scope="module")
def seen_after(watch):
    """Trains on two real arms, and gives what the network makes of each, standardised by its own statistics."""
    (source, labels), (target, _) = watch("left", every=12), watch("right", every=12)
    source, labels, target = source[:96, :, ::2], labels[:96], target[:96, :, ::2]

    @cache
    def train(method, without=None):
        own = {without: 0} if without else {}
        table = {find_method(method).table(): own} if own else {}
        model = Adapter(method, recipe="paper", steps=60, learning_rate=5e-3, options=table).fit(source, labels, target)
        network = model.model_.networks[0].requires_grad_(False).train()
        inputs = [
            torch.from_numpy((x - x.mean((0, 2), keepdims=True)) / x.std((0, 2), keepdims=True))
            for x in (source, target)
        ]
        return SimpleNamespace(
            inputs=inputs,
            labels=torch.from_numpy(labels[:, None] == model.classes_).float(),
            features=[network.encode(x) for x in inputs],
            encode=network.encode,
            head=network.head,
        )

    return train


@pytest.mark.parametrize(("method", "weight", "measure"), MEANT_TO_LOWER, ids=RIVALS)
def test_a_rivals_own_term_lowers_what_it_is_meant_to(seen_after, method, weight, measure):
    """Against the target's statistics alone, and against the same method without that term."""
    others = [seen_after("target-stats"), *([seen_after(method, weight)] if weight else [])]
    assert measure(seen_after(method)) < min(map(measure, others))


def test_jddas_class_term_tightens_and_parts_the_sources_classes(seen_after):
    both = seen_after("jdda"), seen_after("jdda", "class_weight")
    with_it, without = (discriminative_loss(seen.features[0], seen.labels, 100) for seen in both)
    assert with_it < 0.9 * without
