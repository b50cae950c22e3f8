import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from harda import Adapter, HardaError, load
from harda.methods import Method
from harda.training.hardware import find_device


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes_to_the_same_bits(dataset, harda, stop):
    Path("often.toml").write_text("checkpoint_seconds = 0")
    line = "adapt --source a --target b --steps 40"
    command = [sys.executable, "-m", "harda", *line.split(), "--config", "often.toml"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not Path("runs/a-to-b/unfinished/adapted/0.safetensors").exists():
            time.sleep(0.01)
        process.send_signal(stop)
        err = process.stderr.read()
    assert not Path("runs/a-to-b/model.safetensors").exists()
    assert "Traceback" not in err
    assert ("--resume" in err) == (stop == signal.SIGINT)
    assert "began with steps = 40" in harda("adapt --resume --steps 5", fails=True).err

    harda("adapt --source a --target b --resume")
    harda(f"{line} --out unbroken")
    assert Path("runs/a-to-b/model.safetensors").read_bytes() == Path("unbroken/model.safetensors").read_bytes()
    assert not Path("runs/a-to-b/unfinished").exists()


class Stop(Exception):
    pass


class Counted(nn.Module):
    """A backbone with dropout, that counts its training passes and fails at a chosen one."""

    passes, fail_at = 0, None

    def __init__(self, shape):
        super().__init__()
        self.layers = nn.Sequential(nn.Flatten(), nn.Dropout(0.3), nn.Linear(96, 8))

    def forward(self, x):
        Counted.passes += torch.is_grad_enabled()
        if torch.is_grad_enabled() and Counted.passes == Counted.fail_at:
            raise Stop
        return self.layers(x)


def test_resuming_skips_the_steps_that_were_done_and_refuses_other_data(waves, same_weights, monkeypatch):
    x, y = waves()
    adapter = Adapter(backbone=Counted, recipe="paper", steps=20, options={"checkpoint_seconds": 0})
    monkeypatch.setattr(Counted, "passes", 0)
    monkeypatch.setattr(Counted, "fail_at", 15)
    with pytest.raises(Stop):
        adapter.fit(x, y, X_target=x, checkpoints="state")
    with pytest.raises(HardaError, match="other data or settings"):
        adapter.fit(x, y, X_target=x + 1, checkpoints="state")
    adapter.fit(x, y, X_target=x, checkpoints="state")
    assert Counted.passes == 15 + 6
    assert same_weights(adapter, Adapter(**adapter.get_params()).fit(x, y, X_target=x))


@pytest.mark.parametrize("change", ["shuffle", "remove", "rename"])
def test_the_targets_labels_cannot_change_the_weights(store, arrays, harda, change):
    Path("two.toml").write_text("members = 2")
    store(arrays, "labelled.h5")
    y, target = arrays["y"].copy(), arrays["domain"] == "b"
    y[target] = {"shuffle": np.random.default_rng(0).permutation(y[target]), "remove": "", "rename": "aaa"}[change]
    store(arrays | {"y": y}, "changed.h5")
    for name in ("labelled", "changed"):
        out = harda(f"adapt --source a --target b --steps 30 --config two.toml --data {name}.h5 --out {name}").out
    assert load("changed").training_["target"]["trained_on"]  # or no stage would have been there to leak into
    assert Path("labelled/model.safetensors").read_bytes() == Path("changed/model.safetensors").read_bytes()
    assert ("scores" in json.loads(Path("changed/metrics.json").read_text())) == (change == "shuffle")
    assert ("no score" in out) == (change != "shuffle")


def test_source_only_sees_nothing_of_the_target_and_target_stats_only_its_statistics(dataset, harda, same_weights):
    for target in "bc":
        harda(f"adapt --source a --target {target} --steps 5 --recipe paper --out {target}")
    harda("adapt --source a --target b --steps 5 --out stats --method target-stats --recipe paper")
    assert same_weights(load("b/source_only.safetensors"), load("c/source_only.safetensors"))
    assert same_weights(load("b/target_stats.safetensors"), load("stats"))
    plain, stats = (load(f"b/{name}.safetensors").model_.networks[0] for name in ("source_only", "target_stats"))
    assert all(map(torch.equal, plain.parameters(), stats.parameters()))
    for network, domain in ((plain, "a"), (stats, "b")):
        train = np.asarray(dataset.windows(domain, "train"))
        np.testing.assert_allclose(network.mean[:, 0], train.mean(axis=(0, 2)), atol=1e-5)
        np.testing.assert_allclose(network.std[:, 0], train.std(axis=(0, 2)), rtol=1e-4)


def test_each_of_several_sources_is_standardised_by_itself(waves):
    seen = []

    class Spy(Method):
        def losses(self, network, batch):
            seen.append(batch.source)
            return {"source": network.encode(batch.source).mean()}

    (near, y), (far, _) = waves(), waves(gain=5, offset=100)
    x, domains = np.concatenate([near, far]), ["near"] * 60 + ["far"] * 60
    Adapter(Spy, recipe="paper", steps=3).fit(x, np.tile(y, 2), X_target=near, domains=domains)
    assert torch.cat(seen).mean(dim=2).abs().max() < 0.6
    assert torch.cat(seen).std(dim=2).min() > 0.5


def test_with_no_target_several_sources_suit_both_their_common_statistics_and_a_wearers_own(waves, same_weights):
    (near, y), (far, _) = waves(), waves(gain=0.5, offset=2)
    x, domains = np.concatenate([near, far]), ["near"] * 60 + ["far"] * 60
    pooled, apart = (Adapter(recipe="paper", steps=80).fit(x, np.tile(y, 2), domains=each) for each in (None, domains))
    new, truth = waves(seed=1, gain=0.5, offset=-2)
    assert not same_weights(pooled, apart)
    assert apart.score(x, np.tile(y, 2)) > 0.9
    assert apart.with_target_statistics(new).score(new, truth) > 0.9


def test_mps_is_taken_only_when_asked(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert (find_device("auto").type, find_device("mps").type) == ("cpu", "mps")


def test_a_loss_that_is_not_finite_stops_the_run_and_is_named(waves):
    class Broken(Method):
        def losses(self, network, batch):
            fine = network.encode(batch.source).mean()
            return {"fine": fine, "odd": fine / (batch.step != 2)}

    x, y = waves()
    with pytest.raises(HardaError, match=r"'odd' loss is not finite \(inf\) at step 3"):
        Adapter(Broken, recipe="paper", steps=1000).fit(x, y, X_target=x)


def test_a_constant_channel_does_no_harm(waves):
    x, y = waves()
    x[:, 0] = 9.81
    assert Adapter(recipe="paper", steps=40).fit(x, y, X_target=x).score(x, y) > 0.9


@pytest.mark.parametrize("backbone", ["cnn", "deepconvlstm"])
@pytest.mark.parametrize("device", ["cuda", "mps"])
def test_training_on_an_accelerator(waves, device, backbone):
    if not getattr(torch, device).is_available():
        pytest.skip(f"no {device} device")
    x, y = waves()
    model = Adapter(backbone=backbone, steps=60, device=device).fit(x, y, X_target=x, checkpoints="state")
    assert model.training_["device"] == device
    assert model.score(x, y) > 0.8
    assert model.calibrate(x, 5, y_target=y).score(x, y) > 0.8


def test_a_checkpoint_is_refused_if_any_one_window_has_changed(waves):
    x, y = waves(2100)
    adapter = Adapter(recipe="paper", steps=1).fit(x, y, checkpoints="state")
    x[1] += 1
    with pytest.raises(HardaError, match="other data"):
        adapter.fit(x, y, checkpoints="state")
