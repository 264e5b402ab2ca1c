"""What the two registries hold, and what every model is fitted from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from locpromo.engine.network import Network
from locpromo.errors import Refusal
from locpromo.progress import Progress, silent

Model = TypeVar("Model")


@dataclass(frozen=True)
class Training:
    """One network to learn from. The same network and random seed give the same models."""

    network: Network
    random_seed: int = 0
    progress: Progress = silent
    fitted: dict[Any, Any] = field(default_factory=dict, repr=False)

    def once(self, fit: Callable[..., Model], **parameters: Any) -> Model:
        """Call `fit(self, **parameters)` and remember it, so that models which build on the same part share it."""
        key = (fit, self.network, self.random_seed, *sorted(parameters.items()))
        if key not in self.fitted:
            self.fitted[key] = fit(self, **parameters)
        return self.fitted[key]


@dataclass(frozen=True)
class Parameter:
    """A number that an analyst may set. It is whole if its bounds are. A default of None means that it is learned."""

    name: str
    label: str
    default: float | None
    low: float
    high: float

    @property
    def whole(self) -> bool:
        return isinstance(self.low, int)

    def checked(self, value: float) -> float:
        """Refuse a value out of bounds, or return it in the parameter's type."""
        if not self.low <= value <= self.high or (self.whole and value != int(value)):
            kind = "a whole number" if self.whole else "a number"
            raise Refusal(f"{self.name} must be {kind} from {self.low:g} to {self.high:g}, not {value:g}.")
        return int(value) if self.whole else float(value)


@dataclass(frozen=True)
class Recipe(Generic[Model]):
    """A registry's entry: how to fit a model, and how to present it."""

    label: str
    summary: str
    fit: Callable[..., Model]  # (training, **parameters)
    parameters: tuple[Parameter, ...] = ()
    served: bool = False  # fitted by every training run, and not only for evaluation

    def settings(self, chosen: Mapping[str, float]) -> dict[str, float | None]:
        """Give every parameter's value: the chosen one, checked, or else its default."""
        names = [parameter.name for parameter in self.parameters]
        if unknown := sorted(set(chosen) - set(names)):
            raise Refusal(f"{self.label} has no parameter {unknown[0]}. It has: {', '.join(names) or 'none'}.")
        return {p.name: p.checked(chosen[p.name]) if p.name in chosen else p.default for p in self.parameters}

    def train(self, training: Training, **chosen: float) -> Model:
        """Fit the model with the chosen parameters, or reuse it if this training has."""
        return training.once(self.fit, **self.settings(chosen))
