"""Fine-tunes Hugging Face transformer models, and any torch module."""

import importlib
from typing import TYPE_CHECKING

from quadriga._build import check_torch

if TYPE_CHECKING:
    from quadriga._arguments import Seq2SeqTrainingArguments, TrainingArguments
    from quadriga._callbacks import TrainerCallback, TrainerControl, TrainerState
    from quadriga._native import UserError
    from quadriga._results import EvalPrediction, PredictionOutput, TrainOutput
    from quadriga._seq2seq import Seq2SeqTrainer
    from quadriga._tasks import evaluate, predict, train
    from quadriga._trainer import Trainer

check_torch()

__all__ = [
    "EvalPrediction",
    "PredictionOutput",
    "Seq2SeqTrainer",
    "Seq2SeqTrainingArguments",
    "TrainOutput",
    "Trainer",
    "TrainerCallback",
    "TrainerControl",
    "TrainerState",
    "TrainingArguments",
    "UserError",
    "evaluate",
    "predict",
    "train",
]

_MODULES = ("_native", "_tasks", "_results", "_callbacks", "_arguments", "_trainer", "_seq2seq")


def __getattr__(name: str) -> object:
    """Imports torch on first use, since the command comes through here and does without it."""
    for module in _MODULES if name in __all__ else ():
        if name in (names := vars(importlib.import_module(f"quadriga.{module}"))):
            return names[name]
    raise AttributeError(f"module 'quadriga' has no attribute {name!r}")
