import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import torch
from distributed import Client, LocalCluster

from harda import Adapter
from harda.configs import PRESETS
from harda.configs.benchmark import find_benchmark

TOML = """
seeds = 2
pairs = ["a>b", "a,b>c"]
methods = [{methods}]
[settings]
recipe = "paper"
steps = 6
[[published]]
name = "Paper"
protocol = "official"
scores."a>b" = 0.123
mean = 0.456
"""
OWN = """
import os
from torch import nn
from torch.nn.functional import cross_entropy
from harda.methods import Method

class Plain(Method):
    def losses(self, network, batch):
        with open("steps.log", "a") as log:
            log.write(".")
        return {"source": cross_entropy(network.classify(network.encode(batch.source)), batch.labels)}

class Broken(Method):
    def losses(self, network, batch):
        raise RuntimeError("out of order")

class Fatal(Method):
    def losses(self, network, batch):
        os._exit(1)

class Flat(nn.Flatten):
    def __init__(self, shape):
        super().__init__()
"""

pytestmark = pytest.mark.usefixtures("no_figures")


def write(methods):
    Path("mine").mkdir(exist_ok=True)
    Path("mine/own.py").write_text(OWN)
    Path("mine/table.toml").write_text(TOML.format(methods=methods))


def test_the_table_holds_the_mean_and_spread_of_what_adapt_scores(dataset, harda):
    write('"iimt", { name = "best", method = "oracle" }')
    out = harda("benchmark mine/table.toml").out
    scores = []
    for seed in (0, 1):
        run = harda(f"adapt --source a --target b --recipe paper --steps 6 --json --seed {seed}").out
        scores.append(json.loads(run)["scores"])
    table = pd.read_csv("results/table/table.csv").set_index(["metric", "method", "pair"]).sort_index().loc["macro_f1"]
    for row, key in {"iimt": "adapted", "source-only": "source_only", "majority": "majority"}.items():
        values = [each[key]["macro_f1"] for each in scores]
        assert table.loc[(row, "a>b"), ["mean", "sd"]].tolist() == pytest.approx(
            [np.mean(values), np.std(values, ddof=1)]
        )
    assert table.loc[("iimt", "mean"), "mean"] == pytest.approx(table.loc["iimt"].loc[["a>b", "a,b>c"], "mean"].mean())
    for text in (out, Path("results/table/table.md").read_text(), Path("results/table/table.tex").read_text()):
        assert f"{table.loc[('iimt', 'mean'), 'mean']:.3f}" in text
        assert "best: oracle (trained on target labels)" in text
        assert "published: Paper" not in text


def test_published_figures_stand_only_beside_their_own_protocol(dataset, harda):
    with h5py.File(dataset.path, "r+") as file:
        file.attrs["info"] = dataset.info.model_copy(update={"protocol": "official"}).model_dump_json()
    write('"source-only"')
    harda("benchmark mine/table.toml --seeds 1")
    assert "| published: Paper | 0.123 |  | 0.456 |" in Path("results/table/table.md").read_text()
    Path("mine/table.toml").write_text(Path("mine/table.toml").read_text().replace("a,b>c", "a>absent"))
    out = harda("benchmark mine/table.toml --seeds 1").out
    assert "0.123" in out
    assert "0.456" not in out
    assert "Not run, as the data lacks their domains: a→absent" in out


def test_own_classes_run_a_failure_is_reported_and_only_what_changed_runs_again(dataset, harda):
    write('"own.py:Broken", { name = "=my_loss & <b>", method = "own.py:Plain", backbone = "own.py:Flat" }')
    result = harda("benchmark mine/table.toml --seeds 1", fails=True)
    assert "2 cell(s) failed" in result.err
    assert "| own.py:Broken | failed | failed | failed |" in Path("results/table/table.md").read_text()
    assert r"| =my\_loss \& \<b\> | 0." in Path("results/table/table.md").read_text()
    assert r"=my\_loss \& \textless{}b\textgreater{} & 0." in Path("results/table/table.tex").read_text()
    assert "\n'=my_loss & <b>," in Path("results/table/table.csv").read_text()
    assert "=my_loss &amp; &lt;b&gt;" in Path("results/table/report.html").read_text()
    assert len(Path("steps.log").read_text()) == 2 * 6
    harda("benchmark mine/table.toml --seeds 2", fails=True)
    assert len(Path("steps.log").read_text()) == 4 * 6
    Path("mine/own.py").write_text(OWN + "# edited")
    harda("benchmark mine/table.toml --seeds 1", fails=True)
    assert len(Path("steps.log").read_text()) == 6 * 6


def test_rows_share_their_settings_unless_they_say_otherwise_and_the_table_shows_it(dataset, harda):
    Path("own.py").write_text(OWN.replace("Plain(Method):", "Plain(Method):\n    adapts, views = False, 0"))
    Path("mine.toml").write_text("seeds = 1\npairs = ['a>b']\nmethods = ['own.py:Plain', 'forest', 'default']")
    harda("benchmark mine.toml --steps 20")
    cells = pd.read_csv("results/mine/cells.csv").set_index("method")["macro_f1"]
    assert list(cells.index) == ["majority", "source-only", "own.py:Plain", "forest", "no-target", "default"]
    assert cells["own.py:Plain"] == cells["source-only"]
    run = json.loads(harda("adapt --source a --target b --steps 20 --json").out)["scores"]
    assert [cells["no-target"], cells["default"]] == pytest.approx(
        [run[key]["macro_f1"] for key in ("source_only", "adapted")]
    )
    lines = Path("results/mine/table.md").read_text().splitlines()
    assert [line.split()[1] for line in lines if line.endswith("| recipe auto |")] == ["no-target", "default"]


def test_the_forest_learns_from_the_source_alone(store, arrays, waves, harda):
    arrays["x"][90:180] = waves(90, seed=5)[0]
    store(arrays)
    write('"forest"')
    harda("benchmark mine/table.toml --seeds 1 --methods forest")
    assert pd.read_csv("results/table/cells.csv").set_index(["method", "pair"]).loc[("forest", "a>b"), "macro_f1"] > 0.9


def test_a_mix_changes_what_is_adapted_to_and_not_what_is_scored(store, arrays, harda, monkeypatch):
    arrays["x"][arrays["y"] == "mid"] *= 0.1
    dataset, targets, fit = store(arrays), [], Adapter.fit
    monkeypatch.setattr(
        Adapter, "fit", lambda self, *given, **more: targets.append(given[2]) or fit(self, *given, **more)
    )
    Path("mine.toml").write_text("seeds = 1\npairs = ['a>c']\nmethods = ['target-stats']")
    for mix in ("half", "idle"):
        assert "all its test windows" in harda(f"benchmark mine.toml --steps 2 --target-mix {mix}").out
        assert pd.read_csv(f"results/mine-{mix}/cells.csv")["accuracy"][0] == pytest.approx(1 / 3)
    half, idle = (np.asarray(each).std(axis=2).mean(axis=1) for each in targets[1::2])
    assert (len(half), half.min() > 1) == (40, True)  # fast and slow
    assert (len(idle), np.mean(idle < 1)) == (200, 0.8)
    assert len(np.unique(idle)) == 200
    assert not np.array_equal(targets[0], dataset.windows("c", "train"))  # ready-made windows are shuffled
    assert "'idle' or 'half'" in harda("benchmark mine.toml --target-mix calm", fails=True).err


def test_a_dask_cluster_gives_the_same_table(dataset, harda):
    write('"iimt", { method = "own.py:Plain", tune.learning_rate = [0.001, 0.01] }')
    harda("benchmark mine/table.toml --seeds 1 --out here")
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        harda(f"benchmark mine/table.toml --seeds 1 --out there --cluster {cluster.scheduler_address}")
        with Client(cluster) as client:
            assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    for name in ("table.csv", "tuning.csv"):
        assert Path("there", name).read_text() == Path("here", name).read_text()


def test_local_processes_give_the_same_cells_and_outlive_a_dead_worker(dataset, harda, monkeypatch):
    write('"iimt"')
    harda("benchmark mine/table.toml --seeds 1 --out here")
    write('"iimt", "own.py:Fatal"')
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    assert "2 cell(s) failed" in harda("benchmark mine/table.toml --seeds 1 --out there --jobs 8", fails=True).err
    here, there = (pd.read_csv(f"{out}/cells.csv").drop(columns="seconds") for out in ("here", "there"))
    pd.testing.assert_frame_equal(here, there.dropna().reset_index(drop=True))


@pytest.mark.parametrize(
    ("methods", "message"),
    [('"iimt", "iimt"', "listed twice"), ('{ method = "iimt", stepz = 1 }', "unknown key 'stepz'"), ('"x"', "Unknown")],
)
def test_a_mistake_in_the_file_stops_before_any_training(dataset, harda, methods, message):
    write(methods)
    assert message in harda("benchmark mine/table.toml", fails=True).err
    assert not list(Path().glob("results/table/cells/*"))


@pytest.mark.parametrize("name", sorted(path.stem for path in (PRESETS / "benchmarks").iterdir()))
def test_every_preset_is_valid_and_the_papers_pin_its_recipe(name):
    preset, path = find_benchmark(name)
    recipes = {preset.settings_for(pair, row, path).recipe for pair in preset.pairs for row in preset.rows}
    assert recipes == {"paper"} or name not in ("opportunity", "wifi", "vision", "ablation")
    assert all(paper.scores.keys() <= set(map(str, preset.pairs)) for paper in preset.published)


def test_the_embedded_set_needs_no_preparing(harda):
    assert "right→left" in harda("benchmark watch --seeds 1 --steps 2 --methods dann").out


def test_recordings_are_found_inside_the_folder_that_unpacking_adds(harda):
    for name in ("anna", "ben"):
        Path("unpacked/set", name).mkdir(parents=True)
        signal = np.random.default_rng(0).normal([0, 0, 1], 0.1, (2000, 3))
        table = pd.DataFrame(signal, np.arange(2000) / 20, ["ax", "ay", "az"]).assign(label=np.repeat(["a", "b"], 1000))
        table.to_csv(f"unpacked/set/{name}/session.csv", index_label="time")
    Path("mine.toml").write_text("dataset = 'recordings'\nseeds = 1\npairs = ['anna>ben']\nmethods = ['source-only']")
    assert "anna→ben" in harda("benchmark mine.toml --steps 2 --data unpacked").out
