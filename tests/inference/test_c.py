import copy
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.lib.stride_tricks import sliding_window_view

from harda import Adapter, HardaError
from harda.data.sensors import IMU_CHANNELS
from harda.inference import c
from harda.inference.c.check import Program
from harda.inference.c.source import sources
from harda.model.events import EventDetector
from harda.model.info import OperatingPoint

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Wdouble-promotion", "-Wvla", "-Werror"]
SANITISED = ["-O0", "-fsanitize=undefined", "-fno-sanitize-recover=all"]
EXAMPLE = Path(__file__).parents[2] / "examples" / "cortex-m4"

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")


@pytest.fixture(scope="module")
def samples(day):
    return day()[list(IMU_CHANNELS)].to_numpy(np.float32)


@pytest.fixture(scope="module")
def small(worn, samples):
    """A student that is still unsure, so that a wrong sum shows in its probabilities. Its wearer's axes are turned."""
    teacher = copy.copy(worn)
    teacher.model_ = worn.model_.replace(least_motion=torch.full([6], 0.01))
    student = teacher.shrink(sliding_window_view(samples, 100, axis=0)[::50], steps=4)
    student.model_.turn = torch.eye(6)[[1, 2, 0, 4, 5, 3]] * torch.tensor([1, -1, -1, 1, -1, -1])
    student.model_.sharpening = torch.tensor(1.4)
    return student


def built(model, folder, flags=STRICT):
    return Program("cc", folder, sources(model.model_, "model.h", "harda"), flags)


@pytest.fixture(scope="module")
def program(small, tmp_path_factory):
    return built(small, tmp_path_factory.mktemp("c"))


def streamed(model, samples, smooth):
    stream = model.stream(smooth=smooth)
    return np.array([each.probabilities for each in stream.push(samples) + stream.flush()])


def test_the_c_builds_with_no_warning_and_gives_pythons_probabilities(small, program, samples):
    windows = sliding_window_view(samples, 100, axis=0)[::37]
    expected = small.predict_proba(windows)
    assert np.ptp(expected[:, 0]) > 0.05
    np.testing.assert_allclose(program.run("windows", windows, 2), expected, atol=1e-5)


@pytest.mark.parametrize("mode", ["stream", "smooth"])
def test_the_c_stream_gives_what_pythons_does(small, program, samples, mode):
    np.testing.assert_allclose(program.run(mode, samples, 2), streamed(small, samples, mode == "smooth"), atol=1e-4)


def test_the_c_stream_bridges_a_few_lost_samples_and_begins_anew_after_many(small, program, samples):
    damaged = samples[:1000].copy()
    damaged[0], damaged[120:122, 1], damaged[200, 4], damaged[500:530] = np.nan, np.nan, 1e30, np.inf
    with pytest.warns(UserWarning, match="beyond|absurd|lost"):
        expected = streamed(small, damaged, smooth=False)
    assert len(expected) == 8 + 8
    np.testing.assert_allclose(program.run("stream", damaged, 2), expected, atol=0.005)


@pytest.mark.parametrize(("shape", "stride"), [((1, 1), None), ((14, 15), 18), ((2, 700), None)])
def test_any_shape_and_stride_stays_within_its_arrays(shape, stride, tmp_path):
    windows = np.random.default_rng(0).normal(3, 2, (12, *shape)).astype(np.float32)
    model = Adapter(backbone="tiny", recipe="paper", steps=2, stride=stride).fit(windows, np.arange(12) % 3)
    program, samples = built(model, tmp_path, STRICT + SANITISED), np.hstack(list(windows)).T
    cut = sliding_window_view(samples, shape[1], axis=0)[:: model.spec_.usual_stride]
    np.testing.assert_allclose(program.run("stream", samples, 3), model.predict_proba(cut), atol=1e-5)


def test_a_shrunk_model_keeps_its_operating_point_and_the_c_finds_its_falls(
    fall_detector, stumbling, windows_of, tmp_path
):
    student = fall_detector.shrink(windows_of(stumbling(1))[0], steps=60)
    assert student.info_.events == fall_detector.info_.events
    recording = stumbling(2, 52)  # it ends during its third fall
    found = built(student, tmp_path).run("events", recording.iloc[:, :3].to_numpy(), 4)
    np.testing.assert_allclose((found[:, 1] + 1) / 16 - 1.25, student.events(recording)["start"])
    np.testing.assert_allclose((found[:, 1] + 1) / 16 - 1.25, [10, 30, 50], atol=1)


def test_the_c_gives_pythons_events_also_across_a_gap(tmp_path):
    rng = np.random.default_rng(0)
    samples = np.repeat(rng.normal(size=(600, 2)), 4, axis=0).astype(np.float32)
    windows = sliding_window_view(samples, 8, axis=0)[::4]
    labels = np.digitize(windows[:, 0].mean(axis=1), [-0.3, 0.3])
    model = Adapter(backbone="tiny", recipe="paper", steps=30, stride=4, rate_hz=4).fit(windows, labels)
    threshold = np.median(model.predict_proba(windows)[:, [0, 2]].max(axis=1)) + 1e-4
    point = OperatingPoint(classes=("0", "2"), threshold=threshold, least_seconds=(2, 3), gap_seconds=(1, 2))
    model.model_ = model.model_.with_info(events=point)
    samples[801:830] = samples[1500:1531] = np.nan
    predictions, detector = model.stream().push(samples), EventDetector(model.info_)
    events = detector.push([each.start for each in predictions], [each.probabilities for each in predictions])
    expected = sorted((e.label, 4 * e.start + 5, e.end - e.start, e.confidence) for e in events + detector.flush())
    assert len(expected) > 20 and {row[0] for row in expected} == {0, 2}
    found = built(model, tmp_path, STRICT + SANITISED).run("events", samples, 4)
    np.testing.assert_allclose(sorted(found.tolist()), expected, atol=1e-4)


def test_a_student_that_has_learned_a_new_class_from_labels_is_still_exported(small, samples, tmp_path):
    windows = sliding_window_view(samples, 100, axis=0)[::50]
    labels = ["run"] * 5 + [""] * (len(windows) - 7) + [small.classes_[0]] * 2
    taught = small.calibrate(windows, steps=4, y_target=labels, new_classes=["run"])
    got = built(taught, tmp_path, ["-O0"]).run("windows", windows, 3)
    np.testing.assert_allclose(got, taught.predict_proba(windows), atol=1e-4)


def test_a_student_on_a_table_gives_no_class_in_python_or_in_c(small, program):
    lying = np.random.default_rng(0).normal(0, 1e-4, (4, 6, 100)) + np.eye(6)[2][:, None]
    np.testing.assert_allclose(small.predict_proba(lying), 0.5, atol=1e-3)
    np.testing.assert_allclose(program.run("windows", lying, 2), small.predict_proba(lying), atol=1e-5)


def test_two_models_link_and_their_names_stay_text(harda, small):
    names = ('*/ "x" \\ ??/ %s\n#error', "gehen über 1 走")
    odd = copy.copy(small)
    odd.model_ = small.model_.with_info(classes=names)
    odd.export("odd one.c", prefix="odd")
    small.save("small")
    assert "agrees with the torch model" in harda("export small --out model.c").out
    Path("main.c").write_text(
        '#include <stdio.h>\n#include "model.h"\n#include "odd one.h"\nint main(void) {\n'
        'printf("%s|%s|%s|%s|%s|%d %d %g", odd_class_names[0], odd_class_names[1], harda_class_names[1],\n'
        "harda_channel_names[5], harda_channel_units[5], HARDA_WINDOW, ODD_STRIDE, (double)HARDA_RATE_HZ);\n}\n"
    )
    subprocess.run(["cc", "-std=c99", *STRICT, "main.c", "model.c", "odd one.c", "-lm"], check=True)
    printed = subprocess.run(["./a.out"], capture_output=True, check=True).stdout.decode()
    assert printed.split("|") == [*names, "walk", "gyro_z", "rad/s", "100 50 50"]
    assert re.findall("#include (.*)", Path("model.c").read_text() + Path("model.h").read_text()) == [
        '"model.h"',
        "<math.h>",
    ]


def test_what_cannot_be_exported_is_refused_and_nothing_is_lost(worn, small):
    with pytest.raises(HardaError, match="harda shrink"):
        worn.export("model.c")
    with pytest.raises(HardaError, match="no name in C"):
        small.export("model.c", prefix="my-model")
    Path("model.h").write_text("mine")
    with pytest.raises(HardaError, match="not written by harda"):
        small.export("model.c", force=True)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"model.h": "mine"}


def test_c_that_disagrees_is_not_written(small, monkeypatch):
    unlike = copy.deepcopy(small)
    unlike.model_.networks[0].head.register_forward_hook(lambda *seen: 2 * seen[-1])
    with pytest.raises(HardaError, match="differs from the model"):
        unlike.export("model.c")
    assert not list(Path().iterdir())
    monkeypatch.setattr(c, "find_compiler", lambda scratch: None)
    assert small.export("model.c") is None
    assert Path("model.h").exists()


@pytest.mark.skipif(
    not all(map(shutil.which, ["make", "arm-none-eabi-gcc", "qemu-system-arm"])), reason="there are no tools for Arm"
)
def test_the_example_runs_on_an_emulated_cortex_m4(small, samples):
    shutil.copytree(EXAMPLE, ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns("model.*", "*.elf"))
    small.export("model.c")
    samples[1300:1700].tofile("samples.bin")
    done = subprocess.run(["make", "run"], stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True)
    rows = np.array([line.split("\t") for line in done.stdout.splitlines() if re.match("(sit|walk)\t", line)])
    expected = streamed(small, samples[1300:1700], smooth=True)
    np.testing.assert_allclose(rows[:, 1:].astype(float) / 1e6, expected, atol=1e-4)
    assert rows[:, 0].tolist() == small.classes_[expected.argmax(axis=1)].tolist()
