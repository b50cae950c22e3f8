"""The commands as Python functions."""

import json
import warnings
from pathlib import Path

import pytest

import harda as package

QUICK = {"steps": 4, "members": 1}


def test_python_gives_the_scores_and_the_verdict_of_the_commands(harda, dataset, capsys):
    Path("quick.toml").write_text("members = 1")
    printed = json.loads(harda("adapt --source a --target b --steps 4 --config quick.toml --json").out)
    run = package.adapt(dataset, source="a", target="b", out="run", **QUICK)
    assert capsys.readouterr() == ("", "")
    assert (run.path, run.scores, run.verdict["reason"]) == (
        Path("run"),
        printed["scores"],
        printed["verdict"]["reason"],
    )
    assert package.evaluate(run, target="b").scores == run.scores
    assert (
        run.model.score(dataset.windows("b", "test"), dataset.labels("b", "test")) == run.scores["adapted"]["accuracy"]
    )


def test_a_wearers_way_from_train_to_a_student(dataset):
    shipped = package.train(dataset.path, source=["a", "c"], folds=0, **QUICK)
    taught = package.calibrate(shipped, dataset, target="b", target_labels=2, steps=2, out="taught")
    assert {"adapted", "uncalibrated", "no_labels"} <= taught.scores.keys()
    small = package.shrink(taught, dataset, target="b", data=dataset, accept_loss=True, steps=1, out="small")
    assert package.load(small).training_["source"] == ["a", "c"]


def test_a_mistaken_keyword_is_named(dataset):
    with pytest.raises(package.HardaError, match="Did you mean 'steps'"):
        package.train(source="a", stepps=3)


def test_a_benchmark_gives_its_cells(dataset):
    cells = package.benchmark(dataset.path, pairs="leave-one-out", methods=["forest"], seeds=1, steps=1).cells
    assert set(cells["pair"]) == {"others>a", "others>b", "others>c"}


def test_a_warning_has_a_kind(waves):
    x, y = waves()
    stream = package.Adapter(recipe="paper", steps=1).fit(x, y).stream()
    with warnings.catch_warnings(record=True, action="always") as caught:
        stream.push(100 * x.transpose(0, 2, 1).reshape(-1, 3))
    assert [each.message.kind for each in caught] == [each.kind for each in stream.warnings] == ["far"]


def test_embed_gives_a_unit_vector_for_each_window(waves):
    x, y = waves()
    points = package.Adapter(recipe="paper", steps=1).fit(x, y).embed(x)
    assert points.shape == (60, 64)
    assert (points**2).sum(axis=1) == pytest.approx(1, abs=1e-5)
