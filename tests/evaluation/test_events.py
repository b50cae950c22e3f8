import base64
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harda import adapt, data_prep, evaluate
from harda.evaluation.intervals import event_counts_without_each
from harda.evaluation.verdict import event_verdict
from harda.inference.folder import read_metrics
from harda.model.event_scores import Truth

QUICK = {"steps": 20, "members": 1}


@pytest.fixture(scope="module")
def people(stumbling, tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    for seed, name in enumerate(("anna", "ben", "cleo")):
        (folder / "raw" / name).mkdir(parents=True)
        stumbling(seed, 150, every=10).replace("fall", "<b>fall").to_csv(folder / "raw" / name / "day.csv", index=False)
    return data_prep.prepare("recordings", folder / "raw", folder / "set.h5", window="2s", stride="1s").path


def test_a_run_reports_events_its_verdict_rests_on_them_and_evaluate_agrees(people):
    run = adapt(people, source="anna", target="ben", events="<b>fall", out="run", **QUICK)
    scores = run.metrics["events"]["scores"]
    assert list(scores) == ["adapted", "source_only", "target_stats", "merged_labels"]
    assert scores["adapted"]["found"] == scores["adapted"]["events"] > 0
    assert "event" in run.verdict["reason"] and "Weighted" not in run.verdict["reason"]
    again = evaluate("run", people, target="ben")
    assert (again.metrics["events"], again.verdict) == (run.metrics["events"], run.verdict)
    page = Path("run/report.html").read_text()
    assert "&lt;b&gt;fall" in page and "<b>fall" not in page
    plot = base64.b64decode(re.search(r'base64,([^"]+)" alt="The share of events', page)[1]).decode()
    assert plot.count("<polyline") == plot.count("<circle") == 2


def test_train_holds_people_out_and_predict_gives_a_row_for_each_event(harda, people, stumbling):
    Path("quick.toml").write_text("steps = 20\nmembers = 1\nfolds = 0")
    options = "--source anna,ben --events all --false-alarms 2/day --config quick.toml --out run"
    printed = harda(f"train {options} --data", people).out
    assert "too short to show a rate as low as 2 a day" in printed and "held-out people" in printed
    assert read_metrics(Path("run"))["operating_point"]["held_out"] == "people"
    assert "held-out people" in harda("inspect run").out
    stumbling(5, 60).to_csv("day.csv", index=False)
    result = harda("predict run day.csv --events")
    table = pd.read_csv(io.StringIO(result.out))
    assert list(table) == ["start", "end", "label", "confidence"]
    np.testing.assert_allclose(table["start"], [10, 30, 50], atol=1.5)
    assert "Leave out" in harda("predict run day.csv --events --smooth", fails=True).err


def test_a_benchmark_with_events_rests_on_event_f1(harda, people, no_figures):
    text = 'seeds = 1\npairs = ["anna>ben"]\nmethods = ["source-only"]\nmetric = "event_f1"\n[settings]\nsteps = 20'
    Path("own.toml").write_text(text)
    assert "needs events" in harda("benchmark own.toml --data", people, fails=True).err
    assert "Scores are event F1" in harda("benchmark own.toml --events all --out table --data", people).out
    cells = pd.read_csv("table/cells.csv").set_index("method")
    assert cells.loc["majority", "event_f1"] == 0 < cells.loc["source-only", "event_f1"]
    assert all("false alarms an hour" in Path("table", name).read_text() for name in ("table.md", "report.html"))


def every(period, length=2, shift=0, count=3000):
    return np.where((np.arange(count) - shift) % period < length, "fall", "Null")


def truth_of(labels):
    return Truth(labels, np.arange(len(labels)) > 0, ["fall"], 1.0, 2.0)


@pytest.mark.parametrize(
    ("adapted", "baseline", "answer"),
    [
        (every(100), every(300), "helped"),
        (every(50), every(100), "harmed"),  # by false alarms alone
        (every(100), every(100), "same"),
        (every(1), every(200), "unclear"),  # always on
    ],
)
def test_the_verdict_follows_event_f1_but_not_an_alarm_that_is_always_on(adapted, baseline, answer):
    truth = truth_of(every(100))
    assert event_verdict(truth, truth.spans_of(adapted), truth.spans_of(baseline))["answer"] == answer


@pytest.mark.parametrize("events", [0, 3])
def test_a_few_events_give_no_verdict(events):
    truth = truth_of(np.where(np.arange(3000) < 100 * events, every(100), "Null"))
    assert event_verdict(truth, truth.spans_of(every(100)), truth.spans_of(every(300)))["answer"] == "cannot tell"


def test_each_event_is_left_out_with_the_time_until_the_next():
    truth = truth_of(every(10, count=30))
    counts = event_counts_without_each(truth, truth.spans_of(every(20, length=12, shift=5, count=30)))
    assert counts.events.tolist() == [3, 2, 2, 2]
    assert counts.false_alarms.tolist() == [1, 1, 1, 0]  # the answers are 5 to 17 s, and 25 to 30 s
    assert counts.answered_seconds.tolist() == [17, 12, 10, 12]
