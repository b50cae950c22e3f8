from math import log

import numpy as np
import pytest
import torch
from torch import nn

from harda import Adapter
from harda.configs.schema import Settings
from harda.methods import METHODS, Batch, find_method
from harda.methods.dirt_t import DIRTT
from harda.methods.vada import divergence, entropy, virtual_adversarial
from harda.networks.network import Network


@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns_the_source(waves, method):
    recipe = "auto" if method == "self-training" else "paper"  # whose steps make the pseudo-labels
    model = Adapter(method, recipe=recipe, steps=40).fit(*waves(), X_target=waves(seed=1)[0])
    assert model.score(*waves(seed=2)) > 0.9


@pytest.mark.parametrize("method", ["target-stats", "dann", "vada", "dirt-t", "iimt"])
def test_only_a_loss_on_the_target_sees_more_of_it_than_its_statistics(waves, method):
    """Played backwards, a target has the same means and spreads, so standardising cannot tell the two apart."""
    (x, y), target = waves(), waves(seed=1)[0].round(1) * 10
    models = (Adapter(method, recipe="paper", steps=8).fit(x, y, each) for each in (target, target[..., ::-1]))
    forwards, backwards = (model.model_.networks[0].head.weight for model in models)
    assert torch.allclose(forwards, backwards, atol=1e-5) == (method == "target-stats")


@pytest.mark.parametrize("method", ["dann", "vada", "iimt", "cdan"])
def test_the_discriminator_lowers_the_domain_loss_and_the_encoder_raises_it(method):
    torch.manual_seed(0)
    network = Network((1, 4), nn.Identity(), nn.Sequential(nn.Flatten(), nn.Linear(4, 8)), 2)
    loss, (source, *views) = find_method(method)(network, Settings()), torch.randn(3, 16, 1, 4)

    def domain():
        batch = Batch(source, torch.eye(2).repeat(8, 1), torch.stack(views) + 1, 5, 10, np.random.default_rng(0))
        return loss.losses(network, batch)["domain"]

    for module, direction in ((loss.discriminator, -1), (network.backbone, 1)):
        before = domain()
        for weight, gradient in zip(
            module.parameters(), torch.autograd.grad(before, [*module.parameters()]), strict=True
        ):
            weight.data -= 1e-3 * gradient.sign()
        assert torch.sign(domain() - before) == direction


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


def test_dirt_t_is_vada_and_then_the_target_alone(waves):
    x, y = waves()
    losses = Adapter("dirt-t", recipe="paper", steps=40).fit(x, y, X_target=x).training_["losses"][0]
    assert [entry["step"] for entry in losses] == [10, 20, 30, 40]
    assert losses[2].keys() == {"step", "source", "domain", "source_vat", "entropy", "target_vat"}
    assert losses[3].keys() == {"step", "entropy", "target_vat", "teacher"}


def test_dirt_ts_teacher_is_a_fixed_function_between_its_renewals():
    backbone = nn.Sequential(nn.Flatten(), nn.BatchNorm1d(4), nn.Dropout(0.5))
    network = Network((1, 4), nn.Identity(), backbone, 2)
    method, x = DIRTT(network, Settings()).train(), torch.arange(8.0).view(2, 1, 4) / 8
    answers = []
    method.teacher.head.register_forward_hook(lambda layer, given, logits: answers.append(logits))
    for step in range(4):  # of 8, which are a quarter of the run, so that a sixteenth of it is 2
        expected = network.eval()(x)
        method.losses(network.train(), Batch(x, torch.eye(2), x[None], step, 8, np.random.default_rng(0)))
        torch.testing.assert_close(answers[step], answers[step - 1] if step % 2 else expected)
        network.head.bias.data[0] += 0.1


def test_dirt_t_resumes_within_its_second_stage(waves, same_weights, monkeypatch):
    x, y = waves()
    adapter = Adapter("dirt-t", recipe="paper", steps=32, options={"checkpoint_seconds": 0})
    losses = DIRTT.losses
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(DIRTT, "losses", lambda self, net, batch: 1 / 0 if batch.step == 3 else losses(self, net, batch))
        adapter.fit(x, y, X_target=x, checkpoints="state")
    adapter.fit(x, y, X_target=x, checkpoints="state")
    assert same_weights(adapter, Adapter(**adapter.get_params()).fit(x, y, X_target=x))
