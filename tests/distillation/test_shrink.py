import numpy as np
import pytest
import torch

from harda import Adapter, HardaError, load
from harda.data.windows import Windows
from harda.distillation.transfer_set import choose_transfer_set
from harda.networks.tiny import eight_bit

STEPS = 80


def postures(count, seed):
    """Three classes, told by which axis is up."""
    labels, rng = np.arange(count) % 3, np.random.default_rng(seed)
    windows = np.eye(3)[labels][..., None] + rng.normal(0, 0.1, (count, 3, 32))
    return windows.astype(np.float32), np.array(["lie", "sit", "stand"])[labels]


@pytest.fixture(scope="module")
def teacher():
    return Adapter(recipe="paper", steps=30).fit(*postures(90, 0))


@pytest.fixture(scope="module")
def student(teacher):
    return teacher.shrink(postures(90, 1)[0], steps=STEPS)


def test_a_student_answers_as_its_teacher_and_says_so(teacher, student):
    x, y = postures(60, 2)
    assert student.score(x, y) == teacher.score(x, y) == 1
    facts = student.training_["shrunk"]
    assert (facts["agreement"], facts["held_out_windows"], facts["lost"]) == (1, 9, [])
    assert facts["parameters"] < sum(weight.numel() for weight in teacher.model_.parameters()) / 2


def test_a_student_is_saved_and_calibrated_like_any_model_and_keeps_8_bits(student):
    x, y = postures(60, 2)
    student.save("small")
    np.testing.assert_array_equal(load("small").predict_proba(x), student.predict_proba(x))
    calibrated = load("small").calibrate(x, steps=5)
    assert calibrated.score(x, y) == 1
    weight = calibrated.model_.networks[0].backbone.dense[0].weight.detach()
    torch.testing.assert_close(torch.mul(*eight_bit(weight)), weight)


def test_a_student_tells_a_new_kind_of_window_from_those_that_it_knows(student):
    x, _ = postures(60, 2)
    shaking = np.sin(np.arange(32, dtype=np.float32) * 0.8) - x
    assert np.median(student.novelty(x)) < 0.5 < np.median(student.novelty(shaking))


def test_a_student_is_as_sure_as_its_teacher(teacher):
    teacher.save("run")
    sharpened, (x, _) = load("run"), postures(90, 1)
    sharpened.model_.sharpening = torch.tensor(0.3)  # far less sure than a student would be by itself
    small = sharpened.shrink(x, steps=STEPS)
    assert small.predict_proba(x).max(axis=1).mean() == pytest.approx(
        sharpened.predict_proba(x).max(axis=1).mean(), abs=0.1
    )


def test_a_seed_repeats_a_student(teacher, same_weights):
    x, _ = postures(30, 1)
    assert same_weights(teacher.shrink(x, steps=3), teacher.shrink(x, steps=3))


def test_an_activity_that_the_recordings_lack_is_named(teacher):
    x, y = postures(90, 1)
    with pytest.raises(HardaError, match=r"none of: sit\. .*--data.*--accept-loss"):
        teacher.shrink(x[y != "sit"])
    with pytest.raises(HardaError, match=r"and the source.* none of: sit\."):
        teacher.shrink(x[y != "sit"], x[y == "lie"])
    accepted = teacher.shrink(x[y != "sit"], steps=2, accept_loss=True).training_
    assert accepted["shrunk"]["lost"] == ["sit"]
    assert "forgotten what the recordings lack: sit" in " ".join(accepted["remarks"])


def test_one_of_many_activities_that_the_teacher_never_found_is_named_but_stops_nothing():
    labels, rng = np.arange(160) % 8, np.random.default_rng(0)
    x = (np.eye(8)[labels][..., None] + rng.normal(0, 0.1, (160, 8, 16))).astype(np.float32)
    teacher = Adapter(recipe="paper", steps=30).fit(x, labels)
    teacher.training_["target"] = {"trained_on": True, "absent": ["6", "7"]}
    assert teacher.shrink(x[labels != 7], steps=1).training_["shrunk"]["never_found"] == ["7"]
    for kept, named in ((labels != 0, "0"), (labels < 6, "6, 7")):
        with pytest.raises(HardaError, match=f"none of: {named}"):
            teacher.shrink(x[kept])


def test_the_source_stands_in_with_its_own_axes_where_the_wearers_are_turned(teacher):
    teacher.save("run")
    turned, turn = load("run"), np.eye(3, dtype=np.float32)[[1, 2, 0]]
    turned.model_.turn = torch.from_numpy(turn)
    x, y = postures(90, 1)
    worn = turn.T @ x
    small = turned.shrink(worn[y != "sit"], postures(90, 0)[0], steps=STEPS)
    assert small.training_["shrunk"]["from_source"] == ["sit"]
    assert small.score(worn, y) == 1


@pytest.mark.parametrize("stride", [8, None])
def test_held_out_bouts_share_no_sample_with_what_is_drawn_and_rest_is_drawn_less(teacher, stride):
    labels = np.tile(np.repeat([0, 1, 2], [1600, 200, 200]), 4)
    signal = (np.eye(3)[labels] + np.random.default_rng(0).normal(0, 0.1, (8000, 3))).astype(np.float32)
    starts = np.arange(0, 8000 - 31, 8)
    windows = Windows(signal, starts, (3, 32), stride and np.zeros(len(starts), int))
    lessons = choose_transfer_set(teacher.model_, windows, None, accept_loss=False)
    drawn, held = lessons.wearer.windows.starts, lessons.held_out.starts
    assert len(held) >= 0.1 * len(starts)
    assert np.abs(drawn[:, None] - held).min() == 32
    assert lessons.wearer.weights[labels[drawn + 16] == 0].sum() < 0.45


def test_the_command_takes_the_runs_source_and_keeps_the_teacher_to_compare(harda, store):
    parts = [postures(90, seed) for seed in range(2)]
    x, y = (np.concatenate(each) for each in zip(*parts, strict=True))
    domain, split = np.repeat(["a", "b"], 90), np.tile(np.repeat(["train", "test"], [60, 30]), 2)
    kept = ~((domain == "b") & (split == "train") & (y == "sit"))
    store({"x": x[kept], "y": y[kept], "domain": domain[kept], "split": split[kept]}, "data/set.h5")
    harda("adapt --source a --target b --method source-only --recipe paper --steps 30 --out run")
    line = f"shrink run data/set.h5 --target b --steps {STEPS} --out"
    assert "none of: sit" in harda(f"{line} small", fails=True).err
    assert "own folder" in harda(f"{line} run --force", fails=True).err
    assert "--data" in harda(f"{line} small --source a", fails=True).err
    printed = harda(f"{line} small --data data/set.h5").out
    assert "kB" in printed
    assert "agreement with the teacher is 100.0%" in printed
    assert "its teacher" in harda("evaluate small --target b").out


def test_one_bout_of_each_activity_gives_no_agreement(teacher):
    signal = np.eye(3)[np.repeat([0, 1, 2], 400)] + np.random.default_rng(0).normal(0, 0.1, (1200, 3))
    windows = np.array([signal[start : start + 32].T for start in range(0, 1169, 8)])
    assert teacher.shrink(windows, steps=1).training_["shrunk"]["agreement"] is None
