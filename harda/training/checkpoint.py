"""One network's training state on disk, as safetensors."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from harda.errors import HardaError
from harda.files import write_whole

FORMAT_VERSION = 1


@dataclass
class History:
    step: int = 0  # how many are done
    seconds: float = 0.0
    restored_seconds: float = 0.0  # of those, the ones before this process took over
    losses: list[dict[str, float]] = field(default_factory=list)  # a step, and each term's mean since the last entry


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    fingerprint: str  # of the data and the settings, since a checkpoint of another run must not be continued

    def save(self, modules: nn.Module, optimiser: torch.optim.Optimizer, history: History) -> None:
        tensors = {f"modules/{name}": tensor for name, tensor in modules.state_dict().items()}
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": tensor for name, tensor in state.items()}
        facts = {"format_version": FORMAT_VERSION, "fingerprint": self.fingerprint, "history": vars(history)}
        packed = {name: tensor.cpu().clone(memory_format=torch.contiguous_format) for name, tensor in tensors.items()}
        write_whole(self.path, save(packed, {"harda": json.dumps(facts)}))

    def restore(self, modules: nn.Module, optimiser: torch.optim.Optimizer) -> History:
        """Load the state, if any was saved."""
        if not self.path.exists():
            return History()
        groups: dict[str, dict[str, torch.Tensor]] = {}
        try:
            with safe_open(self.path, "pt") as file:
                facts = json.loads(file.metadata()["harda"])
                for key in file.keys():  # noqa: SIM118 (it is no dict)
                    group, _, name = key.partition("/")
                    groups.setdefault(group, {})[name] = file.get_tensor(key)
        except SafetensorError as error:
            raise HardaError(f"{self.path} is damaged. Start again with --force.") from error
        if (facts["format_version"], facts["fingerprint"]) != (FORMAT_VERSION, self.fingerprint):
            raise HardaError(f"{self.path} was made with other data or settings. Start again with --force.")
        modules.load_state_dict(groups.pop("modules"))
        parameters = optimiser.param_groups[0]["params"]
        # The fused optimiser walks raw memory, so each moment must be laid out as its parameter is.
        state = {
            int(index): {
                name: torch.empty_like(parameters[int(index)]).copy_(tensor) if name != "step" else tensor
                for name, tensor in moments.items()
            }
            for index, moments in groups.items()
        }
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        return History(**facts["history"] | {"restored_seconds": facts["history"]["seconds"]})
