import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from harda import Adapter, HardaError, load
from harda.adaptation import Outcome
from harda.adaptation.align_axes import AlignAxes
from harda.adaptation.memory import Memory
from harda.adaptation.schedule import Schedule
from harda.data.sensors import IMU_CHANNELS, IMU_UNITS
from harda.data_prep import watch as embedded

pytestmark = pytest.mark.filterwarnings("ignore::harda.HardaWarning")
TURN = np.kron(np.eye(2), Rotation.from_rotvec([1.2, -1.5, 0.9]).as_matrix()).astype(np.float32)


@pytest.fixture(scope="module")
def shipped(watch):
    facts = {"channels": IMU_CHANNELS, "units": IMU_UNITS, "rate_hz": 50, "stride": 64, "modality": "imu"}
    return Adapter(steps=100, options={"members": 1}, **facts).fit(*watch("left", every=2))


@pytest.fixture(scope="module")
def exercises():
    """The real recordings of a person whom that model has not seen, by label: a first part, and a later one."""
    own = [part.recording for part in embedded.read(None, by="arm").parts if "subject9-left" in part.recording.name]
    return [
        {each.classes[each.labels[0]]: each.signal[rows] for each in own} for rows in (slice(600), slice(600, 1200))
    ]


def wear(stream, recordings, turn=None):
    """The share of right labels."""
    right = []
    for label, signal in recordings.items():
        right += [each.label == label for each in stream.push(signal if turn is None else signal @ turn.T)]
        stream.reset()
    return np.mean(right)


@pytest.fixture
def stream(shipped, exercises):
    stream = shipped.stream(adapt=True)
    stream.learner._next_search = np.inf  # which has a test of its own
    wear(stream, exercises[0])
    return stream


def test_a_device_that_is_put_on_another_way_is_noticed(shipped, stream, exercises):
    wear(stream, exercises[1])
    assert stream.current.turn is None
    wear(stream, exercises[1], TURN)
    np.testing.assert_allclose(stream.current.turn.numpy() @ TURN, np.eye(6), atol=0.3)
    assert wear(stream, exercises[1], TURN) > wear(shipped.stream(), exercises[1], TURN) + 0.2


def test_a_device_that_is_turned_from_the_start_is_found(shipped, exercises):
    stream = shipped.stream(adapt=True)
    for recordings in exercises:
        wear(stream, recordings, TURN)
    assert wear(stream, exercises[1], TURN) > wear(shipped.stream(), exercises[1], TURN) + 0.2
    assert shipped.model_.turn is shipped.model_.wearer is None


def test_a_long_time_of_one_activity_pushes_out_no_other_and_takes_no_more_memory(stream, exercises):
    before = wear(pickle.loads(pickle.dumps(stream)), exercises[1])
    label, signal, sizes = "PEN", exercises[0]["PEN"], []
    noise = np.random.default_rng(0)
    for _ in range(3):
        wear(stream, {label: np.tile(signal, (40, 1)) + noise.normal(0, 0.01, (24_000, 6))})
        sizes.append(len(pickle.dumps(stream)))
    assert sizes[-1] < 1.1 * sizes[0]
    assert wear(stream, exercises[1]) > before - 0.05


def test_the_memory_keeps_the_newest_of_each_class_and_the_labelled():
    classes, labels = np.repeat([1, 2, 0], [20, 200, 1000]), np.full(1220, -1)
    labels[300:305] = 0
    numbers = np.arange(1220)
    kept = Memory(numbers, numbers, numbers, numbers, numbers, labels).thinned(classes, Schedule()).numbers
    assert kept.tolist() == [*range(20), *range(220 - 118, 220), *range(300, 305), *range(1220 - 64 - 118, 1220)]


def test_the_answers_do_not_depend_on_the_chunks_or_on_a_pickle(shipped, exercises):
    signal = np.vstack([*exercises[0].values()])[:3000]
    stream, got = shipped.stream(adapt=True), []
    for chunk in np.array_split(signal, 7):
        got += stream.push(chunk)
        stream = pickle.loads(pickle.dumps(stream))
    wanted, unadapted = (shipped.stream(adapt=adapt).push(signal) for adapt in (True, False))
    ours, theirs, others = ([each.confidence for each in found] for found in (got, wanted, unadapted))
    assert ours == pytest.approx(theirs, abs=1e-3)
    assert ours != pytest.approx(others, abs=1e-3)


def test_a_wrong_turn_is_taken_back(shipped, exercises, monkeypatch):
    stream = shipped.stream(adapt=True)
    stream.learner.model = stream.current.replace(turn=torch.from_numpy(TURN))
    monkeypatch.setattr(
        AlignAxes, "__call__", lambda _, model, target, context: Outcome(model, target)
    )  # it finds none
    for recordings in exercises:
        wear(stream, recordings)
    assert stream.current.turn is None


def test_a_new_activity_that_is_an_old_one_turned_is_no_remount(stream, exercises):
    wear(stream, exercises[1])
    wear(stream, {"PEN": exercises[0]["PEN"], "new": np.tile(exercises[0]["PEN"], (4, 1)) @ TURN.T})
    assert stream.current.turn is None


def test_what_was_learned_can_be_restored_or_taken_as_a_model(shipped, stream, exercises):
    wear(stream, exercises[1], TURN)
    signal = next(iter(exercises[1].values())) @ TURN.T
    stream.label(0, stream.push(signal)[-1].end, "TRAP")
    stream.model.save("run")
    restored = shipped.stream(adapt=True)
    restored.restore(stream.learned())
    stream.reset()
    wanted = stream.push(signal[:128])[0].probabilities
    np.testing.assert_allclose(restored.push(signal[:128])[0].probabilities, wanted, atol=1e-5)
    np.testing.assert_allclose(load("run").predict_proba(signal[None, :128].mT)[0], wanted, atol=1e-5)
    wear(restored, exercises[0], TURN)
    assert restored.model.info_.given_labels == 8


def test_a_label_needs_a_class_windows_and_an_adapting_stream(shipped, stream, exercises):
    with pytest.raises(HardaError, match="None of the recording's last"):  # those of earlier ones do not count
        stream.label(0, 10, "TRAP")
    stream.push(exercises[1]["TRAP"])
    with pytest.raises(HardaError, match="one of the model's classes"):
        stream.label(0, 10, "nap")
    with pytest.raises(HardaError, match="adapt=True"):
        shipped.stream().label(0, 10, "TRAP")


def test_a_device_with_no_gyroscope_is_answered_as_predict_answers_it(shipped, exercises):
    signal = np.hstack([exercises[0]["PEN"][:, :3], np.full((600, 3), np.nan)])
    wanted = shipped.predict_proba(np.stack([signal[:128].T, signal[64:192].T]))
    for samples in (signal, dict(zip(IMU_CHANNELS, signal.T[:3], strict=False))):
        np.testing.assert_allclose(
            [each.probabilities for each in shipped.stream().push(samples)[:2]], wanted, atol=1e-5
        )


def test_a_stream_that_does_not_adapt_says_when_its_calibration_is_stale(stream, exercises):
    signal = np.vstack([*exercises[0].values()] * 2)
    streams = stream.model.stream(), stream.model.stream()
    streams[0].push(signal)
    streams[1].push(signal @ TURN.T)
    assert [any(message.kind == "stale" for message in each.warnings) for each in streams] == [False, True]


@pytest.mark.parametrize("run", ["format1", "format2/turned", "format2/wifi", "format2/student"])
def test_a_released_model_adapts_from_its_first_window_and_through_a_dead_signal(run):
    model = load(Path(__file__).parents[1] / "released" / run)
    stream, (channels, length) = model.stream(stride=model.spec_.samples, adapt=True), model.spec_.shape
    signal = np.hstack(model.info_.profile.examples(12, model.spec_.shape)).T
    (first,) = stream.push(signal[:length])
    assert stream.label(first.start, first.end, model.classes_[0]) == 1
    got = stream.push(np.zeros((20 * length, channels))) + stream.push(signal)
    restored = model.stream(adapt=True)
    restored.restore(stream.learned())
    got += restored.push(signal)
    np.testing.assert_allclose([each.probabilities.sum() for each in got], 1, atol=1e-4)
    assert restored.model.info_.given_labels >= 1
