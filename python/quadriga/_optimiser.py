"""A user's optimiser and scheduler, as the loop calls them."""

import io
from typing import Any

import torch

from quadriga._arguments import TrainingArguments
from quadriga._module import decays
from quadriga._native import refusal


def decay_groups(model: torch.nn.Module, weight_decay: float) -> list[dict[str, Any]]:
    groups: list[dict[str, Any]] = [{"params": [], "weight_decay": d} for d in (weight_decay, 0.0)]
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            owner = model.get_submodule(name.rpartition(".")[0])
            groups[0 if decays(name, owner) else 1]["params"].append(parameter)
    return groups


class OwnOptimiser:
    def __init__(
        self, optimizer: Any, scheduler: Any, model: torch.nn.Module, args: TrainingArguments
    ) -> None:
        own = {id(parameter) for parameter in model.parameters()}
        if any(id(one) not in own for group in optimizer.param_groups for one in group["params"]):
            raise refusal(
                "the optimizer has a parameter that is not the model's",
                "Make it one of the model's, or build the optimizer after the model's last change.",
            )
        self.optimizer, self.scheduler, self.args = optimizer, scheduler, args
        self.on_plateau = isinstance(scheduler, torch.optim.lr_scheduler.ReduceLROnPlateau)

    def name(self) -> str:
        return type(self.optimizer).__name__

    def step(self, rate: float) -> float:
        """Without a scheduler, each group's own rate follows the arguments' schedule."""
        groups = self.optimizer.param_groups
        for group in groups if self.scheduler is None else ():
            if group.get("lr") is not None:
                first = group.setdefault("initial_lr", group["lr"])
                group["lr"] = first * rate / self.args.learning_rate if rate else 0.0
        used = groups[0].get("lr")
        self.optimizer.step()
        if self.scheduler is not None and not self.on_plateau:
            self.scheduler.step()
        return float(used or 0)

    def note_evaluation(self, metrics: dict[str, Any]) -> None:
        if self.on_plateau:
            name = (self.args.metric_for_best_model or "loss").removeprefix("eval_")
            self.scheduler.step(metrics[f"eval_{name}"])

    def _parts(self) -> list[Any]:
        return [self.optimizer] + ([] if self.scheduler is None else [self.scheduler])

    def state(self) -> torch.Tensor:
        file = io.BytesIO()
        torch.save([part.state_dict() for part in self._parts()], file)
        return torch.frombuffer(file.getbuffer(), dtype=torch.uint8)

    def restore(self, state: torch.Tensor) -> None:
        stored = torch.load(io.BytesIO(state.numpy().tobytes()), "cpu", weights_only=True)
        if len(stored) != len(self._parts()):
            raise refusal(
                "either the checkpoint or this run has a scheduler, and the other has none",
                "Give the optimizers= of the run that wrote it.",
            )
        for part, its_state in zip(self._parts(), stored, strict=True):
            part.load_state_dict(its_state)
