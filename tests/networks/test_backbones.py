import numpy as np
import pytest
import torch
from torch import nn

import harda
from harda.networks import find_backbone
from harda.networks.network import Network
from harda.training.budget import forward_operations, operations, plan
from harda.training.stages import ByMethod


@pytest.mark.parametrize("backbone", ["cnn", "time-frequency", "deepconvlstm", "wifi-small"])
def test_a_backbone_trains_saves_and_loads(waves, backbone):
    x, y = waves()
    model = harda.Adapter(backbone=backbone, recipe="paper", steps=40, batch_size=16).fit(x, y, X_target=x)
    model.save("run")
    assert model.score(x, y) > 0.8
    assert np.array_equal(harda.load("run").predict_proba(x), model.predict_proba(x))


def test_a_step_of_deepconvlstm_moves_its_gates_no_further_for_more_channels():
    moves = []
    for channels in (2, 40):
        x, y = np.random.default_rng(0).normal(size=(16, channels, 20)), np.arange(16) % 2
        common = {"backbone": "deepconvlstm", "recipe": "paper", "steps": 1, "batch_size": 16}
        fitted = (harda.Adapter(learning_rate=rate, **common).fit(x, y) for rate in (1e-9, 1e-3))
        before, after = (each.model_.networks[0].backbone.lstm.weight_ih_l0.detach() for each in fitted)
        moves.append(float((after - before).abs().sum(dim=1).mean()))
    assert 0.5 < moves[1] / moves[0] < 2


def test_deepconvlstm_has_its_published_size_and_cost():
    network = Network((113, 24), nn.Identity(), find_backbone("deepconvlstm"), 18)
    assert network.backbone.convolutions(torch.zeros(1, 1, 24, 113)).shape == (1, 64, 8, 113)
    assert (network.backbone.lstm.input_size, network.head.in_features) == (7232, 128)
    assert forward_operations(network) == pytest.approx(230e6, rel=0.02)
    cost = ByMethod.passes * 64 * forward_operations(network)
    hardware = [("cpu", "float32"), ("cpu", "bfloat16"), ("cuda", "bfloat16")]
    steps = [plan([cost], 14_292, 64, 900, operations(torch.device(kind), name), None)[0] for kind, name in hardware]
    assert 500 < steps[0] < steps[1] < steps[2]
