import copy

import numpy as np
import pytest
import torch
from plain import PlainIIMT

from harda.configs.schema import Settings
from harda.data.windows import WindowSpec
from harda.frontends import Frontend
from harda.methods import Batch
from harda.methods.iimt import IIMT
from harda.networks import deepconvlstm, find_backbone
from harda.networks.network import Network
from harda.training.hardware import native_bfloat16
from harda.training.optimiser import AdamW


@pytest.mark.parametrize(("path", "tolerance"), [("direct", 1e-3), ("avx2", 1e-3), ("bfloat16", 0.15)])
def test_the_tuned_step_has_the_plain_ones_loss_and_gradients(path, tolerance, monkeypatch):
    monkeypatch.setattr(deepconvlstm, "NARROW_CPU", path == "avx2")
    bfloat16 = path == "bfloat16"
    if bfloat16 and not native_bfloat16(torch.device("cpu")):
        pytest.skip("this CPU has no bfloat16")
    torch.manual_seed(0)
    shape = (113, 24)
    network = Network(shape, Frontend(WindowSpec(shape=shape)), find_backbone("deepconvlstm"), 4)
    method, plain = IIMT(network, Settings()), PlainIIMT(113, 4)
    method.discriminator.layers[0].bias.data += 1  # off the kink of its ReLU, where rounding would switch a unit
    pairs = list(zip([*network.parameters(), *method.parameters()], plain.parameters(), strict=True))
    for ours, theirs in pairs:
        theirs.data.copy_(ours)
    source, labels, views = torch.randn(8, *shape), torch.eye(4).repeat(2, 1), torch.randn(2, 8, *shape)

    network.in_bfloat16 = bfloat16
    terms = method.losses(network.train(), Batch(source, labels, views, 1, 5, np.random.default_rng(1)))
    draws = torch.tensor(np.random.default_rng(1).beta(0.75, 0.75, (3, 8)), dtype=torch.float32)
    loss, expected = sum(terms.values()), plain(source, labels, views, draws.maximum(1 - draws), 0.25)
    (loss + expected).backward()
    assert loss.item() == pytest.approx(expected.item(), rel=tolerance / 50)
    for ours, theirs in pairs:
        assert (ours.grad - theirs.grad).norm() < tolerance * theirs.grad.norm()


@pytest.mark.parametrize("samples", [17, 22, 32])
def test_winograds_convolution_is_torchs_at_any_length(samples, monkeypatch):
    torch.manual_seed(0)
    backbone, windows, results = deepconvlstm.DeepConvLSTM((3, samples)), torch.randn(5, 3, samples), []
    for by_winograd in (False, True):
        monkeypatch.setattr(deepconvlstm, "NARROW_CPU", by_winograd)
        features = backbone(windows.requires_grad_())
        results.append((features, torch.autograd.grad(features.sum(), windows)[0]))
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


def test_the_optimiser_takes_torchs_steps_and_passes_over_unused_weights():
    ours = torch.nn.ModuleList([torch.nn.Linear(3, 2), torch.nn.Linear(3, 2)])
    theirs, inputs = copy.deepcopy(ours), torch.randn(5, 4, 3)
    optimiser, reference = AdamW(ours.parameters(), 0.1), torch.optim.AdamW(theirs.parameters(), 0.05, weight_decay=0.1)
    for batch in inputs:
        reference.zero_grad()
        (ours[0](batch).square().sum() + theirs[0](batch).square().sum()).backward()
        optimiser.step(0.05)
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
