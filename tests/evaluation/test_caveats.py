import json
from pathlib import Path

import numpy as np
import pytest

from harda.evaluation.caveats import caveats

QUICK = "adapt --recipe paper --steps 2 --out run"


def test_sound_domains_get_none(dataset):
    assert caveats(dataset, ["a", "c"], "b") == []


def test_a_copy_of_the_source_is_named_beside_every_score(store, arrays, harda):
    arrays["x"][150:160] = arrays["x"][:10]
    store(arrays)
    words = "test windows are also in the source"
    assert f"10 of b's 30 {words}" in harda(f"{QUICK} --source a --target b").out
    assert words in Path("run/report.html").read_text()
    assert words in harda("evaluate run --target b").out
    assert "Warning" not in harda("evaluate run --target c").out
    Path("own.toml").write_text("seeds = 1\npairs = ['a>b']\nmethods = ['majority']\nsettings = {recipe = 'paper'}")
    assert words in harda("benchmark own.toml --steps 2").out


@pytest.mark.parametrize(
    ("rows", "message"),
    [(slice(60, 70), "has jump only in its test data"), (slice(150, 157), "no class jump, so 7 of b's test windows")],
)
def test_a_class_that_is_never_trained_is_named(store, arrays, rows, message):
    arrays["y"][rows] = "jump"
    (found,) = caveats(store(arrays), ["a"], "b")
    assert message in found


def test_a_source_that_is_scored_as_a_target_is_named_even_after_calibration(dataset, harda):
    harda(f"{QUICK} --source a --target b")
    harda("calibrate run data/arrays.h5 --target c --steps 2 --out new")
    for run in ("run", "run/model.safetensors", "new"):
        assert "called a" in json.loads(harda(f"evaluate {run} --target a --json").out)["caveats"][0]


def test_a_domains_name_may_hold_a_comma(store, arrays, harda):
    store(arrays | {"domain": np.repeat(["a, left", "b", "c"], 90)})
    harda(f"{QUICK} --target b --source", "c,a, left")
    assert '"a, left"' in Path("run/config.toml").read_text()
