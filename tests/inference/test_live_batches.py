import numpy as np
import pytest
import torch

from harda import Adapter
from harda.data.sensors import IMU_CHANNELS, IMU_UNITS
from harda.inference.live_batches import encoded


@pytest.mark.filterwarnings("ignore::harda.HardaWarning")
def test_in_one_batch_each_wearer_gets_the_answers_of_their_own_model(watch):
    facts = {"channels": IMU_CHANNELS, "units": IMU_UNITS, "rate_hz": 50, "stride": 64, "modality": "imu"}
    shipped = Adapter(steps=20, options={"members": 1}, **facts).fit(*watch("left", every=8))
    windows = np.asarray(watch("right", every=8)[0], np.float32)
    models = [shipped.model_]
    for first in (0, 40, 80):
        stream = shipped.stream(adapt=True)
        stream.push(np.concatenate(windows[first : first + 12].transpose(0, 2, 1)))
        models.append(stream.current)
    models.append(models[1].replace(turn=-torch.eye(6)))
    models.append(models[2].replace(sharpening=torch.tensor(0.3)))  # which cannot share a batch with the others
    assert len({id(model.wearer) for model in models}) == 4

    asked = [(model, windows[first : 100 + first : 20 + 7 * first]) for first, model in enumerate(models)]
    for (model, own), found in zip(asked, encoded(asked), strict=True):
        assert found.model is model
        np.testing.assert_allclose(found.points, model.embed(own).points, atol=1e-5)
        for output, alone in zip(found.outputs, model.outputs(own), strict=True):
            np.testing.assert_allclose(output, alone, atol=1e-4)
