"""A stage is one thing that happens to a network. A recipe lists them by name, with their fields."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat

from harda.configs import check
from harda.configs.recipe import Member
from harda.configs.schema import Settings, Strict
from harda.data.windows import WindowSpec
from harda.errors import HardaError
from harda.methods import Method
from harda.methods.self_training import SelfTraining
from harda.methods.source_only import SourceOnly
from harda.networks.network import Network
from harda.registry import find
from harda.training.checkpoint import Checkpoint, History
from harda.training.domains import Source, Target
from harda.training.feed import Feed, Inputs, Side
from harda.training.hardware import SEEDING, seed_torch
from harda.training.loop import train
from harda.training.statistics import adopt_statistics, shift_statistics

STAGES = {
    "source": "harda.training.stages:OnSource",
    "method": "harda.training.stages:ByMethod",
    "self-training": "harda.training.stages:OnPseudoLabels",
    "statistics": "harda.training.stages:Statistics",
}

# What a stage takes from the target: nothing, summaries such as a mean, or its windows for a loss.
Takes = Literal["nothing", "statistics", "windows"]


@dataclass(frozen=True)
class Context:
    """What a stage may see."""

    member: Member
    spec: WindowSpec
    settings: Settings
    source: Source | None  # None for a model that has been shipped
    target: Target | None  # None for a stage that takes nothing from it
    untrained: bool  # whether the network still has its first weights
    seed: tuple[int, ...]
    checkpoint: Checkpoint | None
    report: Callable[[int], None]  # takes how many of the stage's steps are done


class Stage(Strict):
    takes: ClassVar[Takes] = "nothing"  # a run that offers less leaves the stage out
    passes: ClassVar[int] = 0  # its cost for the budget: batches through the network a step, where backward is two

    def for_method(self, method: type[Method], settings: Settings, first: bool) -> list["Stage"]:
        """What this stands for in a run of `method`. It is `first` if no stage comes before it."""
        return [self]

    def steps(self, settings: Settings) -> int:
        return 0

    def run(self, network: Network, context: Context) -> History | None:
        """Change the network in place. A stage that trains gives its losses."""
        raise NotImplementedError


class Statistics(Stage):
    """AdaBN: the network's normalisation and batch norm become the target's, or for a weighted one, partly so."""

    takes = "statistics"
    share: Annotated[float, Field(ge=0, le=1)] = 0.5
    # In the source's standard deviations. No mix of activities moves an input's mean by the first, and by the second
    # it is all the device's or the room's doing.
    offsets: tuple[PositiveFloat, PositiveFloat] = (2.5, 4.0)

    def run(self, network: Network, context: Context) -> None:
        target = context.target
        assert target
        if target.weights is None:
            adopt_statistics(network, target.windows)
        elif target.coverage:
            shift_statistics(network, target.windows, target.weights, self.share * target.coverage, self.offsets)


class Training(Stage):
    """Steps of the one loop, on one loss."""

    share: PositiveFloat = 1.0  # of the run's steps
    pace: PositiveFloat = 1.0  # of its learning rate
    copies: NonNegativeInt | None = None  # in place of the member's: a short stage needs fewer
    loss: type[Method] = SourceOnly  # set by `for_method`

    def steps(self, settings: Settings) -> int:
        assert settings.steps
        return max(round(self.share * settings.steps), 1)

    def run(self, network: Network, context: Context) -> History:
        assert context.settings.learning_rate and context.settings.batch_size
        steps, device, rng = (
            self.steps(context.settings),
            network.mean.device,
            np.random.default_rng([*context.seed, 0, 1]),
        )
        changes = {"steps": steps, "learning_rate": self.pace * context.settings.learning_rate}
        settings = context.settings.model_copy(update=changes)
        with SEEDING:
            seed_torch(device, rng)
            method = self.loss(network, settings).to(device)
        source, target = (
            Inputs(network, side, context.spec, settings.scaling_sd, rng) if side else None
            for side in self._sides(network, context)
        )
        network.in_bfloat16 = settings.precision == "bfloat16"
        feed = Feed(source, target, method.views, context.settings.batch_size, steps, context.seed)
        # Of the change in the weights, as much is kept as the target's coverage allows (Wortsman et al. 2022).
        kept = context.target.coverage if context.target and not context.untrained else 1.0
        before = copy.deepcopy(network.state_dict()) if kept < 1 else {}
        history = train(network, method, feed, settings, context.seed, context.checkpoint, context.report)
        if context.untrained:
            network.mean, network.std = feed.last.pooled
        for name, tensor in network.state_dict().items():
            if name in before and tensor.is_floating_point():
                tensor.lerp_(before[name], 1 - kept)
        network.eval()
        return history

    def _sides(self, network: Network, context: Context) -> tuple[Side | None, Side | None]:
        member, source, target = context.member, None, None
        if self.copies is not None:
            member = member.model_copy(update={"copies": self.copies})
        if context.source:
            labels = context.source.labels
            weights = np.bincount(labels)[labels] ** -member.balance if member.balance else None
            source = Side(context.source.windows, member, labels, weights, context.source.domains)
        if given := context.target:
            gentler = {} if member.target_augment is None else {"augment": member.target_augment}
            target = Side(given.windows, member.model_copy(update=gentler), given.pseudo_labels, given.weights)
            if not context.untrained:  # the stages before have said how far the target's statistics count
                target = replace(target, statistics=(network.mean, network.std))
        return source, target


class OnSource(Training):
    """Training on the source alone: by cross-entropy, or by the run's method if that needs no target."""

    passes = 3

    def for_method(self, method: type[Method], settings: Settings, first: bool) -> list[Stage]:
        return [self] if method.views else _in_phases(self, method, settings)


class ByMethod(Training):
    """Training by the run's method, on the source and the target."""

    takes = "windows"
    passes = 3 + 4 * 3  # IIMT's, for every method, so that they compare at one length

    def for_method(self, method: type[Method], settings: Settings, first: bool) -> list[Stage]:
        if method.views:
            return _in_phases(self, method, settings, trained=not first)
        return OnSource(share=self.share, pace=self.pace).for_method(method, settings, first) if first else []


class OnPseudoLabels(Training):
    """Self-training on the target's pseudo-labels, mixed with the source where there is one."""

    takes = "windows"
    passes = 2 * 3
    loss: type[Method] = SelfTraining

    def run(self, network: Network, context: Context) -> History:
        # With no source, the head is all that is left of it, so the features move to fit the head.
        network.head.requires_grad_(context.source is not None)
        history = super().run(network, context)
        network.head.requires_grad_(True)
        return history


def _in_phases(stage: Training, method: type[Method], settings: Settings, trained: bool = False) -> list[Stage]:
    """A network that is `trained` on the source skips a method's opening phase on the source alone, such as SHOT's."""
    phases = method.phases(settings)
    if trained and len(phases) > 1 and not phases[0][0].adapts:
        phases = [(loss, part / (1 - phases[0][1])) for loss, part in phases[1:]]
    return [stage.model_copy(update={"loss": loss, "share": stage.share * part}) for loss, part in phases]


def find_stage(written: str | Mapping[str, Any]) -> Stage:
    """From a recipe: a name, or a table with a `name` and the stage's fields."""
    fields = {"name": written} if isinstance(written, str) else dict(written)
    name = str(fields.pop("name", ""))
    if name in ("guess-again", "head", "given-labels"):
        raise HardaError(f"The stage {name} is gone, since steps of adaptation do its work. Leave it out.")
    kind = find("stage", name, STAGES)
    if not (isinstance(kind, type) and issubclass(kind, Stage)):
        raise HardaError(f"The stage {name} must be a subclass of harda.training.stages.Stage.")
    return check(kind, fields, f"The stage {name}")
