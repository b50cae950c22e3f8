import json
import re
from pathlib import Path

import numpy as np

from harda.configs.schema import DatasetPreset
from harda.data.recording import Part, Recording
from harda.data.store import Dataset
from harda.data.writing import Prepared, write_dataset
from harda.evaluation.strips import panels


def test_the_report_gives_the_answer_first_and_names_stay_text(store, arrays, harda):
    names = np.where(arrays["y"] == "mid", "<script>$\\x$</script>", arrays["y"])
    store(arrays | {"y": names, "domain": np.where(arrays["domain"] == "b", "<b>", arrays["domain"])})
    harda("adapt --source a --target <b> --steps 40 --recipe paper --out run")
    page, scores = Path("run/report.html").read_text(), json.loads(Path("run/metrics.json").read_text())["scores"]
    before, after = (scores[name]["weighted_f1"] for name in ("source_only", "adapted"))
    assert page.index("This test cannot tell") < page.index(f"from {before:.3f} to {after:.3f}") < page.index("<table")
    assert "<script" not in page
    assert "&lt;script&gt;$\\x$" in page
    assert "a → &lt;b&gt;" in page
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert page.count("<img") == 2 + 5  # features before and after, and each loss term


def test_with_no_labels_the_report_says_that_it_has_no_score(store, arrays, harda):
    store(arrays | {"y": np.where(arrays["domain"] == "b", "", arrays["y"])})
    harda("adapt --source a --target b --steps 20 --out run")
    page = Path("run/report.html").read_text()
    assert "hints and no score" in page
    assert "of it looks like" in page
    assert "Activities found</span><strong>3 of 3" in page
    assert "F1" not in re.sub(r'src="[^"]*"', "", page)


def test_a_model_that_never_adapted_is_not_said_to_have(dataset, harda):
    harda("train --source a --steps 2 --recipe paper --out run")
    page = Path("run/report.html").read_text()
    assert "<h1>A model of a</h1>" in page
    assert "This page has no score" in page
    assert "adapt" not in page.partition("<details>")[0]


def test_f1_without_null_is_shown_only_where_there_is_a_null(store, arrays, harda):
    for name, has_null in {"slow": False, "Null": True}.items():
        store(arrays | {"y": np.where(arrays["y"] == "slow", name, arrays["y"])}, f"{name}.h5")
        out = harda(f"adapt --source a --target b --steps 2 --recipe paper --data {name}.h5 --out {name}").out
        texts = out, harda(f"inspect {name}").out, Path(name, "report.html").read_text()
        assert ["F1 without Null" in text for text in texts] == [has_null] * 3


def test_the_report_stays_small_with_hundreds_of_classes_and_no_colour_serves_two(store, waves, harda):
    labels = [f"class {number % 300}" for number in range(1200)]
    split = np.tile(np.repeat(["train", "test"], 300), 2)
    store({"x": waves(1200)[0], "y": np.array(labels), "domain": np.repeat(["a", "b"], 600), "split": split})
    harda("adapt --source a --target b --steps 2 --recipe paper --out run")
    page = Path("run/report.html").read_text()
    assert len(page) < 300_000
    assert "The weakest classes" in page
    assert "(source &lt;1%)" in page
    strips = page.partition("Predictions over time")[2].partition("<h2>")[0]
    legend = re.findall(r'<i style="background: (#\w+)"></i>([^<]+)', strips)
    assert (len(dict(legend)), legend[-1][1]) == (21, "280 other classes")


def test_the_strips_have_the_recordings_own_times():
    """Ten minutes at 10 Hz. The second activity begins at 5:00 and nothing is recorded from 6:00 to 6:30."""
    labels = (np.arange(5700) >= 3000).astype(int)
    recording = Recording(
        "monday",
        np.zeros((5700, 1), np.float32),
        rate_hz=10,
        labels=labels,
        classes=("a", "b"),
        stretches={0: 0, 3600: 390},
    )
    preset = DatasetPreset(window_seconds=2, stride_seconds=2)
    write_dataset(Path("set.h5"), "own", Prepared(preset, [Part(recording, "ben", "test")]))
    truth = (Dataset("set.h5").labels("ben", "test") == "b").astype(int)
    (panel,), _ = panels(Dataset("set.h5"), "ben", "test", {"truth": truth.take})
    assert panel.ticks[::2] == [(0, "0:00"), (0.4, "4:00"), (0.8, "8:00")]
    np.testing.assert_allclose(panel.strips["truth"][0], [(0, 0.5)])
    np.testing.assert_allclose(panel.strips["truth"][1], [(0.5, 0.1), (0.65, 0.35)])
