"""The examples in the docs, run as they stand but with short training."""

import doctest
import inspect
import re
import runpy
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harda as package
from harda import Adapter, Dataset, data_prep, load, read_recording
from harda.adaptation import STEPS
from harda.configs.schema import RunSettings
from harda.distillation import student
from harda.inference.stream import Stream
from harda.serve import server
from harda.training import budget

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", "CHANGELOG.md", *sorted(page.relative_to(ROOT).as_posix() for page in ROOT.glob("docs/**/*.md"))]
# The first three have tests of their own below, and the next in inference/test_wifi.py.
NOT_WITH_THE_OTHERS = {
    "docs/live.md",
    "docs/microcontroller.md",
    "docs/deployment.md",
    "docs/wifi.md",
}


def blocks_of(page):
    return re.findall(r"```(\w*)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def commands_in(code):
    """What follows OPPORTUNITY's download in a block needs that set."""
    lines = code.partition("harda prepare opportunity")[0].splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("harda ")]


def has_examples(page):
    return any(kind == "python" or (kind == "sh" and commands_in(code)) for kind, code in blocks_of(page))


def write_recordings():
    """The files that the pages speak of: a minute each of simulated walking, sitting, or both."""
    rng, times = np.random.default_rng(0), np.arange(3000) / 50
    walk, sit, both = np.full(3000, 2), np.full(3000, 0.2), np.where(times < 30, 2, 0.2)

    def table(hz, columns=("x", "y", "z")):
        signal = np.sin(2 * np.pi * np.cumsum(hz) / 50)[:, None] + rng.normal(0.5, 0.1, (3000, len(columns)))
        return pd.DataFrame(signal.round(3), pd.Index(times, name="time"), columns)

    six, labels = ("ax", "ay", "az", "gx", "gy", "gz"), np.where(times < 30, "walk", "sit")
    files = {
        "recordings/anna/walk_1.csv": table(walk, six),
        "recordings/anna/walk_2.csv": table(walk, six),
        "recordings/anna/sit_1.csv": table(sit, six),
        "recordings/ben/monday/Accelerometer.csv": table(both),
        "recordings/ben/monday/Gyroscope.csv": table(both),
        "flat/A-bench-heavy_MetaWear_2019-01-11_Accelerometer.csv": table(sit),
        "flat/B-squat-light_MetaWear_2019-01-12_Accelerometer.csv": table(walk),
        "everyone.csv": pd.concat(table(both).assign(subject=name, label=labels) for name in ("anna", "ben")),
    }
    for name, frame in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        frame.to_csv(name)


@pytest.fixture
def short_training(monkeypatch):
    monkeypatch.setattr(budget, "member_count", lambda *_: 1)  # member, since each adds seconds to an ONNX export
    monkeypatch.setattr(budget, "_MOST_STEPS", 12)
    monkeypatch.setattr(student, "STEPS", 12)


@pytest.fixture
def run_page(harda, monkeypatch, short_training):
    def run(page):
        if page == "docs/recipes.md":  # which is about members
            monkeypatch.setattr(budget, "member_count", lambda *_: 2)
        write_recordings()
        for kind, code in blocks_of(page):
            if named := re.match(r"# (\w+\.\w+)\n", code):
                Path(named[1]).write_text(code)
            elif kind == "python":
                exec(code, {})
            elif kind == "sh":
                for words in commands_in(code):
                    harda("", *words)
                    for sheet in Path().rglob("labels.csv") if words[0] == "suggest" else ():  # as the wearer would
                        pd.read_csv(sheet).eval("label = guess").to_csv(sheet, index=False)

    return run


@pytest.mark.parametrize("page", [page for page in PAGES if has_examples(page) and page not in NOT_WITH_THE_OTHERS])
def test_a_pages_examples_run(run_page, page):
    run_page(page)  # `harda` asserts that each command succeeds


def test_the_live_pages_servers_start_and_the_demo_feeds_its_own(run_page, monkeypatch):
    heard, run, listening = [], server.Server.run, server._listening

    def briefly(self):
        self.hub.listeners.append(lambda name, *_: (heard.append(name), len(set(heard)) == 3 and self.stop()))
        if heard:
            self.stop()
        run(self)

    monkeypatch.setattr(server.Server, "run", briefly)
    monkeypatch.setattr(server, "_listening", lambda *_: listening("127.0.0.1", 0))
    run_page("docs/live.md")
    assert set(heard) == {"subject8", "subject9", "subject10"}


def test_no_command_hides_in_a_block_that_is_not_run():
    others = [(page, code) for page in PAGES for kind, code in blocks_of(page) if kind != "sh"]
    assert [page for page, code in others if re.search(r"^harda \w", code, re.MULTILINE)] == []


def test_the_microcontroller_pages_example_compiles(run_page):
    run_page("docs/microcontroller.md")
    code = dict(blocks_of("docs/microcontroller.md"))["c"]
    Path("use.c").write_text("void show(const char *, float);\n" + code)
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    subprocess.run(["cc", "-std=c99", "-Wall", "-Werror", "-c", "use.c"], check=True)


def test_the_onnx_example_runs_without_torch_and_gives_the_streams_labels(run_page, new_process):
    run_page("docs/deployment.md")
    samples = read_recording("recordings/ben/monday", rate=50).signal
    np.save("samples.npy", samples)
    script = """
import sys
sys.modules["torch"] = sys.modules["harda"] = None
import numpy, live
print(*(label for label, _ in live.labels(numpy.array_split(numpy.load("samples.npy"), 77))))"""
    assert new_process("-c", script).split() == [each.label for each in load("run").stream().push(samples)]
    assert len(Path("live.py").read_text().splitlines()) <= 25


def anchors_of(path):
    """As GitHub makes them of the headings. A comment in a block of code is none."""
    headings = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", path.read_text(), flags=re.DOTALL), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    path, broken = ROOT / page, []
    for link in re.findall(r"\]\((?!https?://)([^)\s]+)\)", path.read_text()):
        file, _, anchor = link.partition("#")
        target = path.parent / file if file else path
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text()
    pages = [page for page in PAGES if Path(page).parent.name == "docs" and page != "docs/changelog.md"]
    assert [page for page in pages if f"({page}" not in readme] == []


def test_the_written_pages_stay_short():
    assert sum(len((ROOT / page).read_text().split()) for page in PAGES if page != "CHANGELOG.md") <= 15_000


def test_the_reference_describes_every_setting_option_and_step():
    filled = runpy.run_path(str(ROOT / "docs/generate_reference.py"))["filled"]
    pages = {name: filled(f"<!-- generated: {name} -->") for name in ("settings", "commands", "recipes")}
    assert "| `checkpoint_seconds` | `30.0` | How often training saves its state. |" in pages["settings"]
    assert "| `weight_decay` | `0.01` | Of AdamW. |" in pages["settings"]
    assert [key for key in RunSettings.model_fields if f"| `{key}` |" not in pages["settings"]] == []
    assert [name for name in STEPS if f"### {name}\n" not in pages["recipes"]] == []
    assert re.findall(r"^.*\| (?:None.*)? ?\|$", pages["settings"] + pages["commands"], re.MULTILINE) == []


def examples_of(thing):
    return [each.source for each in doctest.DocTestParser().get_examples(inspect.getdoc(thing) or "")]


def test_every_public_name_has_an_example():
    assert [name for name in package.__all__ if not examples_of(getattr(package, name))] == []


@pytest.mark.usefixtures("short_training")
@pytest.mark.filterwarnings("ignore::harda.HardaWarning")
def test_the_docstrings_examples_run():
    """With the names that docs/reference/python.md gives them. WiFi's example runs in inference/test_wifi.py."""
    write_recordings()
    data_prep.prepare("recordings", "recordings")
    data, model = Dataset("data/recordings.h5"), package.train(source="all", out="shipped").model
    names = {"harda": package, "model": model, "samples": read_recording("recordings/ben/monday", rate=50).signal}
    names |= {
        "X": data.windows("anna", "train"),
        "y": data.labels("anna", "train"),
        "X_new": data.windows("ben", "train"),
    }
    methods = [getattr(each, "method", each) for name, each in vars(Adapter).items() if not name.startswith("_")]
    public = [getattr(package, name) for name in package.__all__ if name != "read_packets"]
    for thing in [*methods, *public, Stream, data_prep.prepare]:
        exec("".join(examples_of(thing)), dict(names))
