import numpy as np
import torch

from harda import Adapter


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
