"""One stage's training state on disk, as safetensors."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import nn

from harda.errors import HardaError
from harda.files import write_whole

FORMAT_VERSION = 3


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

    def save(self, modules: nn.Module, history: History) -> None:
        facts = {"format_version": FORMAT_VERSION, "fingerprint": self.fingerprint, "history": vars(history)}
        state = modules.state_dict()
        packed = {name: tensor.cpu().clone(memory_format=torch.contiguous_format) for name, tensor in state.items()}
        write_whole(self.path, save(packed, {"harda": json.dumps(facts)}))

    def restore(self, modules: nn.Module) -> History:
        """Load the state, if any was saved."""
        if not self.path.exists():
            return History()
        try:
            with safe_open(self.path, "pt") as file:
                facts, state = json.loads(file.metadata()["harda"]), load_file(self.path)
        except SafetensorError as error:
            raise HardaError(f"{self.path} is damaged. Start again with --force.") from error
        if facts["format_version"] != FORMAT_VERSION:
            raise HardaError(f"{self.path} is from another version of harda. Finish it with that one, or use --force.")
        if facts["fingerprint"] != self.fingerprint:
            raise HardaError(f"{self.path} was made with other data or settings. Start again with --force.")
        modules.load_state_dict(state)
        return History(**facts["history"] | {"restored_seconds": facts["history"]["seconds"]})
