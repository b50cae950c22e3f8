"""The paths for a GPU, on a stand-in that computes on the CPU, calls itself `meta`, and keeps a GPU's rules."""

from pathlib import Path

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

from harda import Adapter, fitting, load
from harda.methods import METHODS
from harda.training import plan, trainer

OTHER, CPU = torch.device("meta"), torch.device("cpu")
MAY_MIX = {"to", "copy_", "view_as", "expand_as", "_has_compatible_shallow_copy_type", "data"}


def is_there(tensor):
    return getattr(tensor.untyped_storage(), "is_there", False)


class OtherDevice(TorchFunctionMode):
    """Unlike the real `meta`, it keeps values, so that a whole fit can run on it."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name = function.__self__.__name__ if function.__name__ in ("__get__", "__set__") else function.__name__
        leaves = tree_leaves((args, kwargs))
        tensors = [each for each in leaves if isinstance(each, torch.Tensor)]
        there = any(map(is_there, tensors))
        if name in ("device", "is_cpu") and there:
            return OTHER if name == "device" else False
        if name in ("numpy", "__array__") and there:
            raise TypeError("a tensor on the other device cannot become an array")
        if name == "_parse_to":
            return function(*args, **kwargs or {})
        mixing = tensors[:1] if name in ("__getitem__", "__setitem__") and is_there(args[0]) else tensors
        if there and name not in MAY_MIX and not all(is_there(each) or not each.ndim for each in mixing):
            raise RuntimeError(f"{name} got tensors on two devices")

        asked = [each == OTHER for each in leaves if isinstance(each, torch.device)]
        asked += [False] if name == "cpu" else [is_there(tensors[-1])] if name == "to" else []
        goes = asked[0] if asked else is_there(args[0]) if name in MAY_MIX else there
        args, kwargs = tree_map_only(torch.device, lambda _: CPU, (args, kwargs or {}))
        result = function(*args, **kwargs)
        if name in ("to", "cpu") and goes != is_there(args[0]):
            result = result.clone()
        for each in tree_leaves(result):
            if goes and isinstance(each, torch.Tensor):
                each.untyped_storage().is_there = True
        return result


@pytest.fixture(autouse=True)
def other_device(monkeypatch):
    for module in (fitting, plan, trainer):
        monkeypatch.setattr(module, "find_device", lambda name: CPU if name == "cpu" else OTHER)
    with OtherDevice():
        yield


def test_the_stand_in_keeps_a_gpus_rules():
    here = torch.ones(3)
    there = 2 * here.to(OTHER)
    with pytest.raises(RuntimeError, match="two devices"):
        here + there
    with pytest.raises(TypeError, match="cannot become an array"):
        there[1:].numpy()
    assert (there.cpu() + here).numpy().tolist() == [3, 3, 3]


@pytest.mark.parametrize("facts", [{"channels": "acc_x,acc_y,acc_z"}, {"modality": "csi"}], ids=["worn", "wifi"])
def test_a_default_model_adapts_calibrates_and_comes_back_to_the_cpu(waves, facts):
    (x, y), (target, truth) = waves(36), waves(36, seed=1)
    model = Adapter(steps=8, learning_rate=0.01, options={"members": 2}, **facts).fit(x, y, target, checkpoints="state")
    assert (model.training_["device"], model.training_["target"]["trained_on"]) == ("meta", True)
    Path("trains.toml").write_text('adaptation = ["label-propagation", "train", "prototypes", "novelty"]')
    given = np.where(np.arange(len(truth)) < 9, truth, "")
    calibrated = model.calibrate(target, y_target=given, recipe="trains.toml")
    for each in (model, calibrated, model.with_target_statistics(target)):
        each.save_model(Path("model.safetensors"))
        assert np.array_equal(load("model.safetensors").predict_proba(target), each.predict_proba(target))


@pytest.mark.parametrize("method", sorted(METHODS.keys() - {"self-training"}))
def test_a_method_trains_there_as_on_the_cpu(waves, method):
    x, y = waves(12)
    there, here = (
        Adapter(method, recipe="paper", steps=2, device=name, options={"precision": "float32"}).fit(x, y, x)
        for name in ("auto", "cpu")
    )
    np.testing.assert_allclose(there.predict_proba(x), here.predict_proba(x), atol=1e-5)


@pytest.mark.parametrize("backbone", ["deepconvlstm", "time-frequency", "wifi-small", "tiny", "lenet"])
def test_a_backbone_trains_there(waves, backbone):
    x, y = waves(6)
    facts = {"recipe": "paper"}
    if backbone == "lenet":
        x, facts = x.reshape(6, 3, 8, -1).repeat(2, axis=3), {"modality": "image"}
    model = Adapter(backbone=backbone, steps=1, batch_size=2, **facts).fit(x, y, x)
    assert model.training_["device"] == "meta"
    assert np.isfinite(model.predict_proba(x)).all()
