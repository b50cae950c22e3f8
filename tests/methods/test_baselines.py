from math import log

import numpy as np
import pytest
import torch
from torch import nn

from harda import Adapter
from harda.configs.schema import Settings
from harda.methods import METHODS, Batch
from harda.methods.dirt_t import DIRTT
from harda.methods.vada import divergence, entropy, virtual_adversarial
from harda.models.network import Network


@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns_and_all_but_source_only_mend_a_shift(waves, method):
    shifted, truth = waves(seed=1, gain=0.3, offset=4.0)
    model = Adapter(method, recipe="paper", steps=40).fit(*waves(), X_target=shifted)
    assert (model.score(*waves(seed=2)) if method == "source-only" else model.score(shifted, truth)) > 0.9


def test_entropy_and_divergence_worked_by_hand():
    even, uneven = torch.zeros(1, 2), torch.tensor([[0.75, 0.25]]).log()
    assert entropy(even).item() == pytest.approx(log(2))
    assert divergence(even, uneven).item() == pytest.approx(0.5 * log(0.5 / 0.75) + 0.5 * log(0.5 / 0.25))


def test_the_virtual_adversary_finds_the_one_direction_that_matters():
    network = Network((1, 50), nn.Identity(), nn.Flatten(), 2)
    nn.init.zeros_(network.head.bias)
    nn.init.zeros_(network.head.weight).data[0, 7] = 1
    x = torch.zeros(4, 1, 50)
    moved = virtual_adversarial(network, x, network(x), log(3), np.random.default_rng(0))
    assert moved.tolist() == pytest.approx([0.5 * log(4 / 3)] * 4)  # from (1/2, 1/2) to (3/4, 1/4)
    assert network.head.weight.grad is None


def test_dirt_t_drops_the_source_and_renews_its_teacher():
    network = Network((1, 4), nn.Identity(), nn.Flatten(), 2)
    method, x = DIRTT(network, Settings(steps=32)), torch.arange(8.0).view(2, 1, 4) / 8
    terms = []
    for step in range(32):
        terms.append(method.losses(network, Batch(x, torch.eye(2), x[None], step, 32, np.random.default_rng(0))))
        network.head.bias.data[0] += 0.1
    assert terms[23].keys() == {"source", "domain", "source_vat", "entropy", "target_vat"}
    assert terms[24].keys() == {"entropy", "target_vat", "teacher"}
    assert [each["teacher"].item() > 0 for each in terms[24:28]] == [False, True, False, True]


def test_dirt_t_resumes_within_its_second_stage(waves, same_weights, monkeypatch):
    x, y = waves()
    adapter = Adapter("dirt-t", recipe="paper", steps=32, options={"checkpoint_seconds": 0})
    losses = DIRTT.losses
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(DIRTT, "losses", lambda self, net, batch: 1 / 0 if batch.step == 27 else losses(self, net, batch))
        adapter.fit(x, y, X_target=x, checkpoints="state")
    adapter.fit(x, y, X_target=x, checkpoints="state")
    assert same_weights(adapter, Adapter(**adapter.get_params()).fit(x, y, X_target=x))
