"""What a Trainer returns, in the shapes of transformers' classes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple


class TrainOutput(NamedTuple):
    global_step: int
    training_loss: float
    metrics: dict[str, Any]


class PredictionOutput(NamedTuple):
    predictions: Any
    label_ids: Any
    metrics: dict[str, Any]


@dataclass
class EvalPrediction:
    """Unpacks as (predictions, label_ids), and inputs if they were asked for."""

    predictions: Any
    label_ids: Any
    inputs: Any = None

    def __iter__(self) -> Iterator[Any]:
        yield from (self.predictions, self.label_ids)
        if self.inputs is not None:
            yield self.inputs

    def __getitem__(self, index: int) -> Any:
        return tuple(self)[index]
