"""The stand-in for transformers' Seq2SeqTrainer."""

import contextlib
import copy
from collections.abc import Iterator
from typing import Any

from quadriga._results import PredictionOutput
from quadriga._trainer import Trainer


class Seq2SeqTrainer(Trainer):
    """With predict_with_generate, its predictions are generated ids."""

    _generation: dict[str, Any] = {}

    def evaluate(
        self,
        eval_dataset: Any = None,
        ignore_keys: list[str] | None = None,
        metric_key_prefix: str = "eval",
        **generation: Any,
    ) -> dict[str, Any]:
        with self._generating(generation):
            return super().evaluate(eval_dataset, ignore_keys, metric_key_prefix)

    def predict(
        self,
        test_dataset: Any,
        ignore_keys: list[str] | None = None,
        metric_key_prefix: str = "test",
        **generation: Any,
    ) -> PredictionOutput:
        with self._generating(generation):
            return super().predict(test_dataset, ignore_keys, metric_key_prefix)

    @contextlib.contextmanager
    def _generating(self, settings: dict[str, Any]) -> Iterator[None]:
        earlier, self._generation = self._generation, self._generation | settings
        try:
            yield
        finally:
            self._generation = earlier

    def _generation_config(self) -> Any:
        if not self.args.predict_with_generate:
            return None
        own, given = self.model.generation_config, self.args.generation_config
        if given is not None and not isinstance(given, type(own)):
            given = type(own).from_pretrained(given)
        asked = {
            **({} if given is None else given.to_diff_dict()),
            "max_length": self.args.generation_max_length or getattr(given, "max_length", None),
            "num_beams": self.args.generation_num_beams or getattr(given, "num_beams", None),
            **self._generation,
        }
        config = copy.deepcopy(own)
        vars(config).update({name: value for name, value in asked.items() if value is not None})
        return config
