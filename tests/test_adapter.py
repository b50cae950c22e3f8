import pickle
import random
from pathlib import Path

import numpy as np
import pytest
import sklearn
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from torch import nn

import harda
from harda import Adapter, HardaError, load
from harda.methods import Method
from harda.methods.iimt import IIMT
from harda.networks.cnn import CNN


def quick(**arguments):
    return Adapter(**{"recipe": "paper", "steps": 40} | arguments)


def test_adapting_mends_a_shift_that_breaks_the_source_only_model(waves):
    shifted, truth = waves(seed=1, gain=0.3, offset=4.0)
    assert quick().fit(*waves()).score(shifted, truth) < 0.5
    assert quick().fit(*waves(), X_target=shifted).score(shifted, truth) > 0.9


def test_it_follows_scikit_learns_conventions(waves):
    x, y = waves()
    adapter = quick(options={"iimt": {"alpha": 0.2}})
    with pytest.raises(NotFittedError):
        adapter.predict(x)
    before = clone(adapter).get_params()
    assert adapter.fit(x, y) is adapter
    assert adapter.get_params() == before
    assert adapter.classes_.tolist() == ["fast", "mid", "slow"]
    np.testing.assert_allclose(adapter.predict_proba(x).sum(axis=1), 1, rtol=1e-5)
    assert np.array_equal(pickle.loads(pickle.dumps(adapter)).predict_proba(x), adapter.predict_proba(x))
    assert cross_val_score(quick(), x, y, cv=2).min() > 0.8


@pytest.mark.parametrize("dtype", [np.float16, np.float64, np.longdouble])
def test_integer_labels_and_any_float_type_survive_a_save(waves, dtype):
    x, labels = waves()[0].astype(dtype)[:, ::-1], np.tile([7, -1, 30], 20)
    quick().fit(x, labels, X_target=x).save("run")
    predicted = harda.load("run").predict(x)
    assert predicted.dtype.kind == "i"
    assert (predicted == labels).mean() > 0.9


def test_x_target_goes_through_a_pipelines_transformers(waves, same_weights):
    (x, y), target = waves(), waves(seed=1)[0]
    steps = [("first_two", FunctionTransformer(lambda x: 3 * x[:, :2])), ("adapter", quick(steps=5))]
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = Pipeline(steps, transform_input=["X_target"]).fit(x, y, X_target=target)
    assert same_weights(pipeline[-1], quick(steps=5).fit(3 * x[:, :2], y, X_target=3 * target[:, :2]))


def test_a_users_own_backbone_is_copied_and_must_be_passed_to_load(waves):
    x, y = waves()
    own = nn.Sequential(nn.Conv1d(3, 16, 7), nn.BatchNorm1d(16), nn.ReLU(), nn.AdaptiveAvgPool1d(1), nn.Flatten())
    before = own[0].weight.clone()
    model = quick(backbone=own).fit(x, y, X_target=x)
    model.save("run")
    assert torch.equal(own[0].weight, before)
    with pytest.raises(HardaError, match="your own backbone"):
        harda.load("run")
    assert np.array_equal(harda.load("run", backbone=own).predict_proba(x), model.predict_proba(x))
    with pytest.raises(HardaError, match=r"must map .* to \(batch, features\)"):
        quick(backbone=nn.Conv1d(3, 4, 3)).fit(x, y)


def test_it_is_silent_and_leaves_the_host_as_it_was(waves, capfd):
    def state():
        legacy = np.random.get_state()  # noqa: NPY002
        return torch.get_rng_state().tolist(), legacy[1].tolist(), legacy[2], random.getstate(), torch.get_num_threads()

    x, y = waves()
    before = state()
    with torch.no_grad():
        Adapter(steps=3, random_state=None).fit(x, y, X_target=x).save("run")
        assert not torch.is_grad_enabled()
    harda.load("run").predict(x)
    assert state() == before
    assert capfd.readouterr() == ("", "")


def test_the_seed_decides_the_weights(waves, same_weights):
    first, again, other = (quick(steps=3, random_state=seed).fit(*waves()) for seed in (1, np.int64(1), 2))
    assert same_weights(first, again)
    assert not same_weights(first, other)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: x.transpose(0, 2, 1), "looks transposed"),
        (lambda x: x[:, :2], "2 channels where 3 are expected"),
        (lambda x: x * np.nan, "NaN"),
        (lambda x: x[0], r"must be \(windows, channels, time\)"),
        (lambda x: x.astype(complex), "real numbers"),
    ],
)
def test_bad_windows_are_named_wherever_they_enter(waves, spoil, message):
    x, y = waves()
    adapter = quick(steps=1, channels=["a", "b", "c"])
    with pytest.raises(HardaError, match=f"^X .*{message}"):
        adapter.fit(spoil(x), y)
    with pytest.raises(HardaError, match=f"^X_target .*{message}"):
        adapter.fit(x, y, X_target=spoil(x))
    with pytest.raises(HardaError, match=message):
        adapter.fit(x, y).predict(spoil(x))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "magic"}, "Unknown method 'magic'. Choose from iimt"),
        ({"options": {"iimt": {"alfa": 1}}}, "unknown key 'iimt.alfa'"),
        ({"options": {"imt": {"alpha": 1}}}, "unknown key 'imt'. Did you mean 'iimt'"),
        ({"recipe": "best"}, "Unknown recipe 'best'"),
        ({"options": {"seed": 1}}, "random_state="),
        ({"steps": 0}, "steps = 0"),
        ({"device": "cuda:99"}, "no device 'cuda:99'"),
    ],
)
def test_bad_arguments_are_named(waves, arguments, message):
    with pytest.raises(HardaError, match=message):
        Adapter(**arguments).fit(*waves())


def test_a_class_trains_and_loads_as_its_name_does(waves, same_weights):
    x, y = waves()
    by_class = Adapter(IIMT, backbone=CNN, steps=3).fit(x, y, X_target=x)
    by_class.save("run")
    assert same_weights(harda.load("run"), Adapter("iimt", backbone="cnn", steps=3).fit(x, y, X_target=x))


def test_an_empty_label_is_no_class(waves, same_weights):
    x, y = waves()
    y[::4] = ""
    assert same_weights(quick(steps=3).fit(x, y), quick(steps=3).fit(x[y != ""], y[y != ""]))


def test_the_seed_may_come_from_a_generator(waves, same_weights):
    first, again, other = (quick(steps=2, random_state=np.random.RandomState(n)).fit(*waves()) for n in (1, 1, 2))
    assert same_weights(first, again)
    assert not same_weights(first, other)


class Scaled(Method):
    class Options(Method.Options):
        weight: float = 1.0

    def losses(self, network, batch):
        logits = network.classify(network.encode(batch.source))
        return {"source": self.options.weight * nn.functional.cross_entropy(logits, batch.labels)}


def test_a_search_reaches_a_methods_own_settings(waves):
    x, y = waves()
    search = GridSearchCV(quick(method=Scaled), {"method__weight": [-1.0, 1.0]}, cv=2).fit(x, y, X_target=x[:50])
    assert search.best_estimator_.settings_.scaled.weight == 1.0
    assert search.cv_results_["mean_test_score"][0] < 0.5
    adapter = quick(options={"iimt": {"views": 3}}).set_params(iimt__alpha=0.2, options__vada__radius=1, members=1)
    assert adapter.options == {"iimt": {"views": 3, "alpha": 0.2}, "vada": {"radius": 1}, "members": 1}
    for key in ("iimt__alfa", "stepz", "dann__alpha"):
        with pytest.raises(ValueError, match="unknown key"):
            adapter.set_params(**{key: 1})
    with pytest.raises(HardaError, match=r"scaled\.weight = 'much' is not valid"):
        quick(method=Scaled, options={"scaled": {"weight": "much"}}).fit(x, y)


def test_save_overwrites_only_when_asked(waves):
    model = quick(steps=1).fit(*waves())
    model.save("run")
    Path("run/notes.txt").write_text("mine")
    with pytest.raises(HardaError, match="force=True"):
        model.save("run")
    model.save("run", force=True)
    assert Path("run/notes.txt").read_text() == "mine"


def test_units_must_be_one_for_each_channel(waves):
    with pytest.raises(HardaError, match="3 channels, but units names 1"):
        Adapter(units=["g"]).fit(*waves())


def test_score_leaves_out_windows_with_no_label(waves):
    x, y = waves()
    model = Adapter(recipe="paper", steps=40).fit(x, y)
    assert model.score(x, np.where(np.arange(60) % 2, y, "")) == 1
    with pytest.raises(HardaError, match="nothing to score"):
        model.score(x, [""] * 60)


def test_a_target_that_nothing_was_taken_from_still_counts_as_strange(waves):
    (x, y), far = waves(), waves(5, offset=50)[0]
    model = Adapter(steps=2, options={"members": 1}).fit(x, y, X_target=far)
    assert model.info_.profile.share_outside(far) == 1


def test_models_made_in_python_remember_whose_labels_they_saw(dataset, harda):
    harda("train --source a --recipe paper --steps 2 --out run")
    windows = dataset.windows("b", "train")
    load("run").calibrate(windows, 1).shrink(windows, steps=1, accept_loss=True).save("small")
    assert "on its own source" in " ".join(harda("evaluate small --target a").out.split())


def test_shuffled_windows_that_do_not_overlap_give_no_smoother(waves):
    x, y = waves()
    adapter, shuffled = Adapter(recipe="paper", steps=1, stride=32), np.random.default_rng(0).permutation(60)
    assert adapter.fit(x[shuffled], y[shuffled]).info_.transitions is None
    assert adapter.fit(x[np.argsort(y)], np.sort(y)).info_.transitions is not None
