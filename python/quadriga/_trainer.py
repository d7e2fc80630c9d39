"""The stand-in for transformers' Trainer. The loop itself is in C++."""

import json
import os
import random
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from quadriga import _forward, _saving
from quadriga._arguments import TrainingArguments
from quadriga._callbacks import TrainerControl, TrainerState, checked_callback
from quadriga._data import default_collator
from quadriga._job import Job
from quadriga._module import running_model, set_training
from quadriga._native import core, refusal
from quadriga._optimiser import decay_groups
from quadriga._results import PredictionOutput, TrainOutput
from quadriga._values import decode, to_numpy

Folder = str | os.PathLike[str]

# Methods of transformers' Trainer that nothing here would call, and what to use instead.
_NO_PLACE = {
    "compute_loss": "training_step prediction_step",
    "the data set or its collator": "get_train_dataloader get_eval_dataloader get_test_dataloader"
    " _get_train_sampler _get_eval_sampler _prepare_inputs _prepare_input get_batch_samples",
    "callbacks": "evaluation_loop _inner_training_loop _maybe_log_save_evaluate _save_checkpoint",
    "save_model": "_save",
    "optimizers=": "create_optimizer_and_scheduler create_scheduler"
    " get_decay_parameter_names get_optimizer_cls_and_kwargs",
}


class Trainer:
    """Trains any torch module in place. See docs/python.md for how it differs."""

    def __init__(
        self,
        model: torch.nn.Module | None = None,
        args: TrainingArguments | None = None,
        data_collator: Callable[[list[Any]], Any] | None = None,
        train_dataset: Any = None,
        eval_dataset: Any = None,
        processing_class: Any = None,
        model_init: Callable[[], torch.nn.Module] | None = None,
        compute_loss_func: Callable[..., torch.Tensor] | None = None,
        compute_metrics: Callable[[Any], Mapping[str, Any]] | None = None,
        callbacks: list[Any] | None = None,
        optimizers: tuple[Any, Any] = (None, None),
        optimizer_cls_and_kwargs: tuple[Any, dict[str, Any]] | None = None,
        preprocess_logits_for_metrics: Callable[[Any, Any], Any] | None = None,
        *,
        tokenizer: Any = None,
    ) -> None:
        self.args = TrainingArguments() if args is None else args
        self._check_use()
        core.check(self.args.keywords(), True)
        _seed(self.args.seed)
        self.model_init = model_init
        self.model = model_init() if model_init else model
        self.train_dataset, self.eval_dataset = train_dataset, eval_dataset
        self.tokenizer = self.processing_class = (
            tokenizer if processing_class is None else processing_class
        )
        self.data_collator = data_collator or _collator_for(self.processing_class)
        self.compute_loss_func, self.compute_metrics = compute_loss_func, compute_metrics
        self.preprocess_logits_for_metrics = preprocess_logits_for_metrics
        self.optimizer, self.lr_scheduler = optimizers
        self.optimizer_cls_and_kwargs = optimizer_cls_and_kwargs
        self.label_names: list[str] = self.args.label_names or _forward.label_names_of(self.model)
        if (
            not self.label_names
            and self._has_own_loss()
            and "input_ids" in _forward.inputs_of(self.model)
        ):
            self.label_names = ["labels"]
        self.callbacks = [checked_callback(callback) for callback in callbacks or ()]
        self.state, self.control = self._new_state(), TrainerControl()
        # What the last call found.
        self.loss_reduction: str | None = None
        self.on_tuned_path: bool | None = None
        self._trained_in: str | None = None
        self._fire("on_init_end")

    @property
    def model(self) -> Any:
        """Inside compute_loss, the copy that this worker runs."""
        return self._model if (own := running_model()) is None else own

    @model.setter
    def model(self, model: Any) -> None:
        if not isinstance(model, torch.nn.Module):
            cause = f"expected a torch.nn.Module, found {type(model).__name__}"
            raise refusal(cause, "Give model= or model_init=.")
        wrappers = (torch.nn.DataParallel, torch.nn.parallel.DistributedDataParallel)
        self._model = model.module if isinstance(model, wrappers) else model

    def train(
        self,
        resume_from_checkpoint: Folder | bool | None = None,
        ignore_keys_for_eval: list[str] | None = None,
    ) -> TrainOutput:
        self._check_training()
        if self.model_init is not None:
            _seed(self.args.seed)
            self.model, self.optimizer, self.lr_scheduler = self.model_init(), None, None
        has_own = self._overrides("create_optimizer") or self.optimizer_cls_and_kwargs
        if self.optimizer is None and has_own:
            self.optimizer = self.create_optimizer() or self.optimizer
        changes: dict[str, Any] = {}
        if resume_from_checkpoint is not None:
            changes["resume_from_checkpoint"] = resume_from_checkpoint
        is_again = self._trained_in == self.args.output_dir and not self.args.overwrite_output_dir
        if is_again and not resume_from_checkpoint and self.args.should_save:
            _saving.set_checkpoints_aside(Path(self.args.output_dir))
        self.state, self.control = self._new_state(), TrainerControl()
        evaluates = self.args.eval_strategy != "no" or self.args.eval_on_start or self.callbacks
        can_wait = self.args.eval_strategy == "no" and isinstance(
            self.eval_dataset, Mapping | Iterator
        )
        job = Job(self, "train", ignore_keys_for_eval, **changes)
        try:
            done = job.perform(
                self.train_dataset, self.eval_dataset if evaluates and not can_wait else None
            )
        finally:
            if self.state.global_step > 0:
                self._trained_in = self.args.output_dir
        vars(self.state).update(global_step=done["steps"])
        self.state.log_history = self.state.log_history or json.loads(done["history"])
        metrics = job.results_in(done["results"])
        self.log(metrics)
        self._fire("on_train_end")
        return TrainOutput(self.state.global_step, metrics["train_loss"], metrics)

    def evaluate(
        self,
        eval_dataset: Any = None,
        ignore_keys: list[str] | None = None,
        metric_key_prefix: str = "eval",
    ) -> dict[str, Any]:
        data = self.eval_dataset if eval_dataset is None else eval_dataset
        if data is None:
            raise refusal("there is no data to evaluate on", "Give eval_dataset=.")
        if isinstance(data, Mapping):
            each = (
                self.evaluate(one, ignore_keys, f"{metric_key_prefix}_{name}")
                for name, one in data.items()
            )
            return {key: value for metrics in each for key, value in metrics.items()}
        metrics = self._infer("evaluate", data, ignore_keys, metric_key_prefix).metrics
        self.log(metrics)
        self._fire("on_evaluate", metrics=metrics)
        return metrics

    def predict(
        self,
        test_dataset: Any,
        ignore_keys: list[str] | None = None,
        metric_key_prefix: str = "test",
    ) -> PredictionOutput:
        output = self._infer("predict", test_dataset, ignore_keys, metric_key_prefix)
        self._fire("on_predict", metrics=output.metrics)
        return output

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        """Of one piece of a step. Override it for a loss of your own, be it a sum or a mean."""
        smoothing = self.args.label_smoothing_factor
        is_labelled = isinstance(inputs, Mapping) and any(
            name in inputs for name in self.label_names
        )
        labels = inputs.get("labels") if isinstance(inputs, Mapping) else None
        # A decoder's inputs are made from the labels.
        needs_labels = getattr(getattr(model, "config", None), "is_encoder_decoder", False)
        if labels is not None and (self.compute_loss_func or smoothing) and not needs_labels:
            del inputs["labels"]
        outputs = _forward.call(model, inputs)
        if self.compute_loss_func is not None:
            loss = self.compute_loss_func(outputs, labels, num_items_in_batch=num_items_in_batch)
        elif labels is not None and smoothing:
            loss = _forward.smoothed_loss(model, outputs, labels, smoothing)
        else:
            loss = _forward.loss_in(outputs, is_labelled or model.training)
        return (loss, outputs) if return_outputs else loss

    def save_model(self, output_dir: Folder | None = None, _internal_call: bool = False) -> None:
        if self.args.should_save:
            _saving.save_whole(
                self.model, self._processor(), Path(output_dir or self.args.output_dir)
            )

    def create_optimizer(self) -> Any:
        """For an override to build on. Without one, the optimiser is the loop's own."""
        if self.optimizer is None:
            args = self.args
            usual = {
                "lr": args.learning_rate,
                "eps": args.adam_epsilon,
                "betas": (args.adam_beta1, args.adam_beta2),
            }
            kind, keywords = self.optimizer_cls_and_kwargs or (torch.optim.AdamW, usual)
            self.optimizer = kind(decay_groups(self.model, args.weight_decay), **keywords)
        return self.optimizer

    def log(self, logs: dict[str, Any], start_time: float | None = None) -> None:
        logs.setdefault("epoch", self.state.epoch)
        self.state.log_history.append({"step": self.state.global_step, **logs})
        self._fire("on_log", logs=logs)

    def log_metrics(self, split: str, metrics: Mapping[str, Any]) -> None:
        if self.args.should_save:
            print(f"{split} metrics", *(f"  {k} = {metrics[k]}" for k in sorted(metrics)), sep="\n")

    def save_metrics(self, split: str, metrics: Mapping[str, Any], combined: bool = True) -> None:
        if self.args.should_save:
            _saving.save_metrics(Path(self.args.output_dir), split, metrics, combined)

    def save_state(self) -> None:
        if self.args.should_save:
            self.state.save_to_json(Path(self.args.output_dir) / "trainer_state.json")

    def add_callback(self, callback: Any) -> None:
        self.callbacks.append(checked_callback(callback))

    def pop_callback(self, callback: Any) -> Any:
        """By its class, or the very object."""
        for one in self.callbacks:
            if one is callback or (isinstance(callback, type) and isinstance(one, callback)):
                self.callbacks.remove(one)
                return one
        return None

    remove_callback = pop_callback

    def is_world_process_zero(self) -> bool:
        return self.args.process_index == 0

    def is_local_process_zero(self) -> bool:
        return self.args.local_process_index == 0

    def _fire(self, event: str, **keywords: Any) -> None:
        for name in ("model", "processing_class", "tokenizer", "optimizer", "lr_scheduler"):
            keywords[name] = getattr(self, name)
        for callback in list(self.callbacks):
            if method := getattr(callback, event, None):
                self.control = (
                    method(self.args, self.state, self.control, **keywords) or self.control
                )

    def _has_own_loss(self) -> bool:
        return self._overrides("compute_loss") or self.compute_loss_func is not None

    def _processor(self) -> Any:
        own = self.processing_class
        return getattr(self.data_collator, "tokenizer", None) if own is None else own

    def _generation_config(self) -> Any:
        """None unless predictions are generated."""
        return None

    def _infer(
        self, action: str, data: Any, ignore_keys: list[str] | None, prefix: str
    ) -> PredictionOutput:
        job = Job(self, action, ignore_keys)
        done = job.perform(None, data)
        set_training(self.model, False)
        metrics = {
            prefix + key.removeprefix("eval"): v
            for key, v in job.results_in(done["results"]).items()
        }
        if action != "predict":
            return PredictionOutput(None, None, metrics)
        outputs = decode(done["outputs"], to_numpy)
        return PredictionOutput(outputs["predictions"], outputs["label_ids"], metrics)

    def _overrides(self, name: str) -> bool:
        method = getattr(self, name, None)
        return method is not None and not str(getattr(method, "__module__", "")).startswith(
            "quadriga."
        )

    def _check_use(self) -> None:
        if not isinstance(self.args, TrainingArguments):
            cause = f"args is a {type(self.args).__module__}.{type(self.args).__name__}"
            raise refusal(cause, "Import TrainingArguments from quadriga too.")
        for instead, names in _NO_PLACE.items():
            for name in filter(self._overrides, names.split()):
                cause = f"{type(self).__name__}.{name} cannot be honoured, since the loop is in C++"
                raise refusal(cause, f"Do that through {instead}.")

    def _check_training(self) -> None:
        if self.train_dataset is None:
            raise refusal("there is no data to train on", "Give train_dataset=.")
        if self.eval_dataset is None and self.args.eval_strategy != "no":
            raise refusal("eval_strategy asks for evaluations", "Give eval_dataset=.")
        if self.optimizer is None and self.lr_scheduler is not None:
            raise refusal("optimizers= has a scheduler and no optimizer", "Give both.")
        if self.args.eval_strategy != "no" and (
            self._overrides("evaluate") or isinstance(self.eval_dataset, Mapping)
        ):
            raise refusal(
                "evaluations during training take one data set, and do not go through evaluate()",
                "Leave eval_strategy out, and call evaluate() from a callback.",
            )

    def _new_state(self) -> TrainerState:
        return TrainerState(
            num_train_epochs=self.args.num_train_epochs,
            is_local_process_zero=self.is_local_process_zero(),
            is_world_process_zero=self.is_world_process_zero(),
        )


def _seed(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    torch.manual_seed(seed)


def _collator_for(processor: Any) -> Callable[[list[Any]], Any]:
    if not hasattr(processor, "padding_side"):  # an image processor's pad is another thing
        return default_collator
    from transformers import DataCollatorWithPadding

    return DataCollatorWithPadding(processor)
