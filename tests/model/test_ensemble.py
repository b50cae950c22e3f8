import copy

import numpy as np
import torch

from harda import Adapter
from harda.training.domains import Target


def test_members_share_a_front_end_only_while_its_tensors_are_equal(waves):
    x, y = waves()
    model = Adapter(steps=1, channels="acc_x,acc_y,acc_z", options={"members": 4}).fit(x, y).model_
    first, calls = model.networks[0].frontend, []
    first.register_forward_hook(lambda *_: calls.append("first"))
    model.networks[3].frontend.register_forward_hook(lambda *_: calls.append("fourth"))
    for factor, expected in ((1, ["first"]), (5, ["first", "fourth"])):
        first.usual *= factor
        calls.clear()
        shared = model.outputs(x).probabilities
        assert calls == expected
        with torch.no_grad():
            np.testing.assert_allclose(shared, model(torch.from_numpy(x))[0], atol=1e-6)


def test_a_target_keeps_the_front_ends_work_until_they_or_the_turn_change(waves):
    x, y = waves()
    model = Adapter(steps=1, channels="acc_x,acc_y,acc_z", options={"members": 4}).fit(x, y).model_
    moved, refitted = (model.replace(networks=copy.deepcopy(model.networks)) for _ in range(2))
    moved.networks[0].mean += 1
    refitted.networks[0].frontend.usual *= 5
    turned = refitted.replace(turn=torch.eye(3).roll(1, 0))
    target, calls = Target.of(x, None), []
    for each in (model, moved, refitted):
        each.networks[0].frontend.register_forward_hook(lambda *_: calls.append(1))
    for each, expected in ((model, 1), (moved, 0), (refitted, 1), (turned, 1)):
        calls.clear()
        points = target.embedding(each).points
        assert len(calls) == expected
        np.testing.assert_allclose(points, each.embed(x).points, atol=1e-6)
