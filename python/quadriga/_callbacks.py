"""Callbacks in the manner of transformers, whose own classes serve as well."""

import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from quadriga._native import refusal

if TYPE_CHECKING:
    from quadriga._job import Job

_REQUESTS = ("log", "evaluate", "save", "epoch_stop", "training_stop")
# The loop's events, and transformers' that each sets off.
_EVENTS = {
    "begin": ("on_train_begin",),
    "step_begin": ("on_epoch_begin", "on_step_begin"),
    "step": ("on_optimizer_step", "on_step_end"),
    "epoch_end": ("on_epoch_end",),
    "log": ("on_log",),
    "evaluation": ("on_evaluate",),
    "save": ("on_save",),
}


class TrainerCallback:
    """Define any of transformers' events, such as on_log(self, args, state, control, **kwargs)."""


@dataclass
class TrainerControl:
    should_training_stop: bool = False
    should_epoch_stop: bool = False
    should_save: bool = False
    should_evaluate: bool = False
    should_log: bool = False


@dataclass
class TrainerState:
    epoch: float = 0.0
    global_step: int = 0
    max_steps: int = 0  # 0 where the data has no length
    num_train_epochs: float = 0
    num_input_tokens_seen: int = 0
    log_history: list[dict[str, Any]] = field(default_factory=list)
    best_metric: float | None = None
    best_global_step: int | None = None
    best_model_checkpoint: str | None = None
    is_local_process_zero: bool = True
    is_world_process_zero: bool = True
    is_hyper_param_search: bool = False

    def save_to_json(self, path: str | Path) -> None:
        text = json.dumps(dataclasses.asdict(self), indent=2, default=str)
        Path(path).write_text(text + "\n", encoding="utf-8")


def _defines(callback: Any, event: str) -> bool:
    """transformers' own callbacks leave the model alone."""
    method = getattr(callback, event, None)
    origin = getattr(method, "__module__", None) or ""
    return method is not None and not origin.startswith("transformers.")


def checked_callback(callback: Any) -> Any:
    callback = callback() if isinstance(callback, type) else callback
    if _defines(callback, "on_pre_optimizer_step"):
        raise refusal(
            f"{type(callback).__name__}.on_pre_optimizer_step cannot be honoured",
            "To see or change the gradients, give optimizers= and register a step pre-hook on it.",
        )
    return callback


class Events:
    """Turns the loop's events into transformers'."""

    def __init__(self, job: "Job") -> None:
        self.job, self.trainer = job, job.trainer
        self.in_epoch = False

    def heard(self) -> dict[str, bool]:
        """The events in which the user's code runs."""
        return {
            name: True
            for name, events in _EVENTS.items()
            if any(_defines(one, event) for one in self.trainer.callbacks for event in events)
        }

    def update(self, numbers: dict[str, Any]) -> None:
        state = self.trainer.state
        vars(state).update(numbers)
        if state.best_global_step is not None:
            folder = Path(self.trainer.args.output_dir) / f"checkpoint-{state.best_global_step}"
            state.best_model_checkpoint = str(folder)

    def take_requests(self, event: str) -> list[str]:
        if event in self.heard():
            self.job.follow_changes()
        control = self.trainer.control
        asked = [name for name in _REQUESTS if getattr(control, f"should_{name}")]
        vars(control).update({f"should_{name}": False for name in asked})
        return asked

    def begin(self, history: str) -> None:
        self.trainer.state.log_history = json.loads(history)
        self.trainer._fire("on_train_begin")

    def step_begin(self) -> None:
        if not self.in_epoch:
            self.in_epoch = True
            self.trainer._fire("on_epoch_begin")
        self.trainer._fire("on_step_begin")

    def step(self) -> None:
        self.trainer._fire("on_optimizer_step")
        self.trainer._fire("on_step_end")

    def epoch_end(self) -> None:
        if self.in_epoch:
            self.in_epoch = False
            self.trainer._fire("on_epoch_end")

    def log(self, row: str) -> None:
        self.trainer.log(self.job.results_in(row))

    def evaluation(self, results: str) -> None:
        metrics = self.job.results_in(results)
        if self.job.optimiser:
            self.job.optimiser.note_evaluation(metrics)
        self.trainer._fire("on_evaluate", metrics=metrics)

    def save(self) -> None:
        self.trainer._fire("on_save")
