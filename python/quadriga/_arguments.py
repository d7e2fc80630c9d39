"""TrainingArguments: a dataclass whose fields are the options that C++ declares."""

import contextlib
import dataclasses
import functools
import inspect
import json
import os
from typing import TYPE_CHECKING, Any

import torch

from quadriga._module import running_model
from quadriga._native import core, surroundings

_TYPES: dict[str, Any] = {"bool": bool, "int": int, "float": float, "str": str, "list": list[str]}

# Read by this package, and not by the loop.
_OWN: dict[str, tuple[Any, Any, str]] = {
    "tuned_path": (bool, True, "Run a stock transformers model on Quadriga's own kernels."),
    "label_smoothing_factor": (float, 0.0, "The share of each target spread over all labels."),
    "remove_unused_columns": (bool, True, "Drop the columns that forward does not take."),
    "label_names": (list[str], None, "The keys of a batch that hold its labels."),
    "prediction_loss_only": (bool, False, "Evaluate the loss alone."),
    "include_for_metrics": (list[str], None, "With inputs, compute_metrics gets those too."),
    "gradient_checkpointing_kwargs": (str, None, "For the model's own checkpointing."),
    "predict_with_generate": (bool, False, "A Seq2SeqTrainer's predictions are generated."),
    "generation_max_length": (int, None, "The most tokens in one of those."),
    "generation_num_beams": (int, None, "1 is greedy search."),
    "generation_config": (str, None, "A GenerationConfig, or its folder."),
    "do_train": (bool, False, "For the script to read."),
    "do_eval": (bool, False, "For the script to read."),
    "do_predict": (bool, False, "For the script to read."),
}

# Scripts declare these in dataclasses of their own, and argparse refuses a flag twice.
_OF_SCRIPTS = set(
    """low_cpu_mem_usage pad_to_max_length pad_to_multiple_of attn_implementation overwrite_cache
    preprocessing_num_workers use_fast_tokenizer trust_remote_code task_name shuffle_train_dataset
    shuffle_seed metric_name lang remove_columns model_type text_column_delimiter lr_scheduler
    resize_position_embeddings test_max_target_length dropout attention_dropout encoder_layerdrop
    decoder_layerdrop dtype torch_dtype dataset_name dataset_config_name label_all_tokens
    config_name config_overrides use_auth_token ignore_pad_token_for_loss keep_linebreaks
    _n_gpu""".split()
)


def _declared() -> tuple[dict[str, tuple[Any, Any, str]], dict[str, str]]:
    """Each field's type, default and help, and the option that each alias stands for."""
    described = core.describe_options()
    fields = {}
    aliases: dict[str, str] = {}
    for option in described["options"]:
        name, *others = option["names"]
        kind, default = _TYPES[option["type"]], option["default"]
        is_unset = default == "" or option["type"] == "list"
        fields[name] = (kind, None if is_unset else default, option["help"])
        fields |= dict.fromkeys(others, (kind, None, f"Another name for {name}."))
        aliases |= dict.fromkeys(others, name)
    fields |= _OWN
    for flag in described["flags"]:
        if flag["name"] not in fields.keys() | _OF_SCRIPTS:
            usual = flag["idle"][0] if flag["idle"] else None
            with contextlib.suppress(TypeError, ValueError):
                usual = json.loads(usual)  # type: ignore[arg-type]
            fields[flag["name"]] = (str if usual is None else type(usual), usual, flag["help"])
    return fields, aliases


_FIELDS, _ALIASES = _declared()

if TYPE_CHECKING:

    class _Fields:
        output_dir: str
        metric_for_best_model: str | None
        greater_is_better: bool | None
        do_eval: bool

        def __init__(self, output_dir: str | os.PathLike[str] = ..., **options: Any) -> None: ...
        def __getattr__(self, name: str) -> Any: ...
        def __setattr__(self, name: str, value: Any) -> None: ...

else:
    _Fields = dataclasses.make_dataclass(
        "_Fields",
        [
            (
                name,
                kind | None if default is None else kind,
                dataclasses.field(
                    default=default,
                    kw_only=name != "output_dir",
                    metadata={"help": text.replace("%", "%%")},
                ),
            )
            for name, (kind, default, text) in _FIELDS.items()
        ],
        namespace={"__post_init__": lambda self: None},
        repr=False,
    )


def _as_json(values: dict[str, Any]) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, os.PathLike | torch.device):
            return str(value)
        return value.item() if hasattr(value, "item") else vars(value)

    return json.dumps(values, default=plain)


class TrainingArguments(_Fields):
    """Takes the keywords of transformers' class, and the options of the command line."""

    def __new__(cls, *_: Any, **keywords: Any) -> "TrainingArguments":
        taken = inspect.signature(cls.__init__).parameters
        if all(one.kind != one.VAR_KEYWORD for one in taken.values()):
            core.check(
                json.dumps(dict.fromkeys(keywords.keys() - taken)), False
            )  # names a near one
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for alias, name in _ALIASES.items():
            if getattr(self, alias) is not None:
                setattr(self, name, getattr(self, alias))
                setattr(self, alias, None)
        self.output_dir = os.fspath(self.output_dir or _FIELDS["output_dir"][1])
        # As in transformers, whose callbacks read these.
        if self.load_best_model_at_end and self.metric_for_best_model is None:
            self.metric_for_best_model = "loss"
        if self.greater_is_better is None and self.metric_for_best_model is not None:
            self.greater_is_better = not self.metric_for_best_model.endswith("loss")
        if self.train_sampling_strategy == "group_by_length":
            self.group_by_length = True
        self.do_eval = self.do_eval or self.eval_strategy != "no"
        core.check(self.keywords(), False)

    def __repr__(self) -> str:
        changed = {name: value for name, value in self.to_dict().items() if self._is_given(name)}
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in changed.items())})"

    def _is_given(self, name: str) -> bool:
        return name not in _FIELDS or bool(getattr(self, name) != _FIELDS[name][1])

    def keywords(self, **changes: Any) -> str:
        """What the loop reads of them, as JSON."""
        given = {n: getattr(self, n) for n in _FIELDS if n not in _OWN and self._is_given(n)}
        if isinstance(given.get("devices"), list | tuple):
            given["devices"] = ",".join(map(str, given["devices"]))
        return _as_json(given | changes)

    def to_dict(self) -> dict[str, Any]:
        """Without credentials."""
        names = (field.name for field in dataclasses.fields(self))  # type: ignore[arg-type]
        return {name: getattr(self, name) for name in names if not name.endswith("_token")}

    def to_json_string(self) -> str:
        return _as_json(self.to_dict())

    @functools.cached_property
    def _ranks(self) -> tuple[int, int]:
        found = surroundings(self.keywords())
        return found["rank"], found["ranks"]

    @property
    def process_index(self) -> int:
        return self._ranks[0]

    @property
    def world_size(self) -> int:
        return self._ranks[1]

    @property
    def local_process_index(self) -> int:
        return int(os.environ.get("LOCAL_RANK", self.process_index))

    @property
    def should_save(self) -> bool:
        return self.process_index == 0

    @property
    def device(self) -> torch.device:
        """Where a script may put its model first. Inside compute_loss, the worker's own.

        For XLA it is the CPU, since moving a model there unties its weights.
        """
        if (model := running_model()) is not None:
            return next(model.parameters()).device
        names = surroundings(self.keywords())["devices"]
        name = names[self.local_process_index % len(names)]
        return torch.device("cpu" if name.startswith("xla") else name)

    @property
    def train_batch_size(self) -> int:
        return int(self.per_device_train_batch_size)

    @property
    def eval_batch_size(self) -> int:
        return int(self.per_device_eval_batch_size)


class Seq2SeqTrainingArguments(TrainingArguments):
    """The same: TrainingArguments has the options of generation too."""
