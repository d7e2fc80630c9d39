"""One call of a Trainer: all that C++ asks of Python during it."""

import contextlib
import inspect
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from quadriga import _forward, _saving, _tuned
from quadriga._callbacks import Events
from quadriga._data import Held, Source, count_tokens
from quadriga._module import Module, is_peft, settings_of
from quadriga._native import core, refusal, surroundings
from quadriga._optimiser import OwnOptimiser
from quadriga._results import EvalPrediction
from quadriga._values import decode, encode, to_numpy
from quadriga._visit import visit

if TYPE_CHECKING:
    from quadriga._trainer import Trainer


class Job:
    def __init__(
        self, trainer: "Trainer", action: str, ignore_keys: list[str] | None, **changes: Any
    ) -> None:
        """`changes` go over the trainer's arguments."""
        self.trainer, self.args, self.model = trainer, trainer.args, trainer.model
        self.action, self.changes = action, changes
        self.module = Module(self.model, self._run)
        config = getattr(self.model, "config", None)
        usual = getattr(config, "keys_to_ignore_at_inference", ["past_key_values"])
        self.ignored = list(usual if ignore_keys is None else ignore_keys)
        self.has_two_stacks = bool(getattr(config, "is_encoder_decoder", False))
        self.generation = trainer._generation_config()
        takes = inspect.signature(trainer.compute_loss).parameters
        self.passes_count = trainer._has_own_loss() and "num_items_in_batch" in takes
        self.optimiser = None
        if action == "train" and trainer.optimizer is not None:
            own = (trainer.optimizer, trainer.lr_scheduler)
            self.optimiser = OwnOptimiser(*own, self.model, self.args)
        self.settings = settings_of(self.model)
        self.other_scores: dict[str, Any] = {}  # of compute_metrics, that are no numbers
        self.is_tuned = self.args.tuned_path and _tuned.is_stock(self.model)
        self.sources: dict[str, Source | None] = {}
        self.first_device = "cpu"
        self.visits = contextlib.ExitStack()

    def perform(self, train: Any, evaluated: Any) -> dict[str, Any]:
        self.first_device = surroundings(self.args.keywords())["devices"][0]
        if hasattr(self.model, "tie_weights") and any(p.is_xla for p in self.model.parameters()):
            self.model.tie_weights()  # Module.to has untied them
        columns = None
        if self.args.remove_unused_columns:
            columns = {*_forward.inputs_of(self.model), *self.trainer.label_names}
            columns |= {"label", "label_ids"}
        for name, data in (("train", train), ("evaluated", evaluated)):
            self.sources[name] = None if data is None else Source(data, columns, self._measure)
        if self.is_tuned and (change := self._change()):
            self.leave_tuned_path(change)
        try:
            with self.visits:
                done = core.perform(self.action, self)
        finally:
            self.module.replicas.clear()
            self.trainer.on_tuned_path = self.is_tuned
        self.trainer.loss_reduction = done["reduction"] or self.trainer.loss_reduction
        return done

    def _change(self) -> str | None:
        if self.trainer._has_own_loss():
            return "the loss is your own"
        if self.optimiser:
            return "the optimizer is your own"
        if self.trainer._overrides("save_model"):
            return "save_model is your own"
        if self.trainer.label_names != ["labels"]:
            return "the labels are not those under `labels`"
        return _tuned.change_in(self.model)

    def leave_tuned_path(self, reason: str) -> None:
        self.is_tuned = False
        if self.trainer.on_tuned_path is not False:
            core.log(f"Running the model as the torch module that it is: {reason}")

    def place_module(self) -> None:
        """For a model that runs as the module that it is. C++ takes it to any other device."""
        if self.first_device.startswith("xla"):
            self.visits.enter_context(
                visit(lambda: [one["tensor"] for one in self.module.tensors()], self.first_device)
            )

    def keywords(self) -> str:
        """Asked for once the path is settled."""
        changes, known = dict(self.changes), self.trainer.loss_reduction
        if self.action != "train" and known and self.args.loss_reduction == "auto":
            changes["loss_reduction"] = known
        enable = getattr(self.model, "gradient_checkpointing_enable", None)
        if (
            self.action == "train"
            and self.args.gradient_checkpointing
            and enable
            and not self.is_tuned
        ):
            enable(gradient_checkpointing_kwargs=self.args.gradient_checkpointing_kwargs)
            changes["gradient_checkpointing"] = None
        return self.args.keywords(**changes)

    def parts(self) -> dict[str, Any]:
        trainer, stock = self.trainer, None
        base = self.model.get_base_model() if is_peft(self.model) else self.model
        is_partial = is_peft(self.model) or trainer._overrides("save_model")
        if self.is_tuned:
            stock = {
                "class": type(self.model).__name__,
                "label_smoothing": float(self.args.label_smoothing_factor),
                "generation": self.generation and self.generation.to_json_string(),
            }
        return {
            **self.sources,
            "module": self.module,
            "stock": stock,
            "labels_key": next(iter(trainer.label_names), "labels"),
            "events": Events(self) if self.action == "train" else None,
            "optimiser": self.optimiser,
            "has_metrics": bool(trainer.compute_metrics) and not self.args.prediction_loss_only,
            "is_loss_known": _tuned.is_stock(base) and not trainer._has_own_loss(),
            # It must not pass for the model, if that is saved in another form beside it.
            "weights_file": "trained.safetensors" if is_partial else "model.safetensors",
        }

    def config(self, batch: Any) -> str:
        return _tuned.config_of(self.model, batch.get("labels") if type(batch) is dict else None)

    def _measure(self, example: Any) -> int:
        tokens = count_tokens(example, self.has_two_stacks)
        if tokens is None and self.is_tuned:  # the collator tokenises
            tokens = count_tokens(self.trainer.data_collator([example]), self.has_two_stacks)
        return tokens or 1

    def collate(self, examples: list[Held]) -> Any:
        # Copies, since an example may be collated again, and collators pop what they have used.
        features = [held.example for held in examples]
        batch = self.trainer.data_collator([dict(f) if type(f) is dict else f for f in features])
        return encode(dict(batch) if isinstance(batch, Mapping) else batch)

    def _labels_in(self, inputs: Any) -> Any:
        names = self.trainer.label_names if isinstance(inputs, Mapping) else []
        labels = tuple(inputs[name] for name in names if inputs.get(name) is not None)
        return None if not labels else labels[0] if len(labels) == 1 else labels

    def _run(self, model: torch.nn.Module, inputs: Any, wants_outputs: bool) -> tuple[Any, Any]:
        trainer = self.trainer
        is_labelled = self._labels_in(inputs) is not None
        given = dict(inputs) if isinstance(inputs, Mapping) else inputs
        generates = wants_outputs and self.generation is not None
        loss = outputs = None
        if model.training or is_labelled or not trainer.label_names:
            loss, outputs = self._loss(model, given, wants_outputs)
        elif not generates:
            outputs = _forward.call(model, given)
        if loss is not None and loss.numel() != 1:
            raise refusal(f"the loss has the shape {list(loss.shape)}", "Take its mean or its sum.")
        loss = None if loss is None else loss.reshape(())
        if not wants_outputs:
            return loss, None
        if generates:
            return loss, self._kept(inputs, _forward.generate(model, inputs, self.generation))
        is_first = loss is not None and not trainer._has_own_loss()
        return loss, self._kept(inputs, _forward.predictions_in(outputs, self.ignored, is_first))

    def _loss(self, model: torch.nn.Module, inputs: Any, wants_outputs: bool) -> tuple[Any, Any]:
        compute: Any = self.trainer.compute_loss
        keywords: dict[str, Any] = {"return_outputs": True} if wants_outputs else {}
        labels = self._labels_in(inputs)
        if self.passes_count and isinstance(labels, torch.Tensor):
            keywords["num_items_in_batch"] = labels.ne(_forward.IGNORED).sum()
        result = compute(model, inputs, **keywords)
        return result if wants_outputs else (result, None)

    def _kept(self, inputs: Any, predictions: Any) -> dict[str, Any]:
        labels, shown = self._labels_in(inputs), None
        if self.trainer.preprocess_logits_for_metrics is not None:
            predictions = self.trainer.preprocess_logits_for_metrics(predictions, labels)
        if "inputs" in (self.args.include_for_metrics or ()):
            shown = inputs.get(getattr(self.model, "main_input_name", "input_ids"))
        return {"predictions": predictions, "label_ids": labels, "inputs": shown}

    def keep(self, batch: Any, predictions: torch.Tensor) -> Any:
        # Scripts take such a model's logits out of a tuple, whose rest is the encoder's states.
        outputs = (
            (predictions, None) if self.has_two_stacks and not self.generation else predictions
        )
        return encode(self._kept(decode(batch), outputs), arrays=True)

    def score(self, outputs: Any) -> dict[str, float]:
        prediction = EvalPrediction(**decode(outputs, to_numpy))
        if prediction.label_ids is None and self.trainer.label_names:
            return {}
        assert self.trainer.compute_metrics is not None
        numbers = {}
        for key, value in self.trainer.compute_metrics(prediction).items():
            name = key.removeprefix("eval_")
            if isinstance(value, int | float) or getattr(value, "ndim", None) == 0:
                numbers[name] = float(value)
            else:
                self.other_scores[f"eval_{name}"] = value
        return numbers

    def results_in(self, text: str) -> dict[str, Any]:
        results = {k: math.nan if v is None else v for k, v in json.loads(text).items()}
        return results | self.other_scores if "eval_samples" in results else results

    def save_more(self, folder: str) -> None:
        if self.trainer._overrides("save_model"):
            self.trainer.save_model(folder)
        else:
            _saving.save_beside_weights(self.model, self.trainer._processor(), Path(folder))

    def follow_changes(self) -> None:
        """Callbacks may freeze parameters, or set a module's numbers and switches."""
        if not self.is_tuned and not self.module.replicas:
            return
        earlier, self.settings = self.settings, settings_of(self.model)
        if earlier == self.settings:
            return
        changes = {key: now for key, now in self.settings.items() if earlier.get(key, ...) != now}
        if changes and self.is_tuned:
            name = ".".join(filter(None, next(iter(changes))))
            raise refusal(f"a callback changed {name} on the tuned path", "Give tuned_path=False.")
        for replica in self.module.replicas:
            replica.take_settings(changes)
