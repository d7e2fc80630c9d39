"""Every TrainingArguments name has an answer, and passes at its default."""

import dataclasses
import json
import subprocess

import pytest
from transformers import Seq2SeqTrainingArguments, TrainingArguments

FIELDS = {
    field.name: field.default_factory() if field.default is dataclasses.MISSING else field.default
    for field in dataclasses.fields(Seq2SeqTrainingArguments)
}

# Defaults of the names that transformers 4 had and 5 dropped, and of run_ner.py's own flags.
OTHERS = {
    **dict.fromkeys(
        """per_gpu_train_batch_size per_gpu_eval_batch_size logging_dir tpu_num_cores torchdynamo
        fsdp_transformer_layer_cls_to_wrap push_to_hub_model_id push_to_hub_organization
        push_to_hub_token xpu_backend config_name tokenizer_name cache_dir token dataset_name
        dataset_config_name validation_file test_file text_column_name label_column_name
        preprocessing_num_workers max_seq_length max_train_samples max_eval_samples
        max_predict_samples""".split()
    ),
    **dict.fromkeys(
        """overwrite_output_dir no_cuda use_mps_device jit_mode_eval use_ipex tpu_metrics_debug
        adafactor group_by_length use_legacy_prediction_loop include_inputs_for_metrics
        include_tokens_per_second model_parallel use_auth_token trust_remote_code overwrite_cache
        ignore_mismatched_sizes pad_to_max_length label_all_tokens
        return_entity_level_metrics""".split(),
        False,
    ),
    "evaluation_strategy": "no",
    "warmup_ratio": 0.0,
    "save_safetensors": True,
    "fp16_opt_level": "O1",
    "half_precision_backend": "auto",
    "fp16_backend": "auto",
    "past_index": -1,
    "fsdp_min_num_params": 0,
    "sharded_ddp": "",
    "mp_parameters": "",
    "ray_scope": "last",
    "_n_gpu": -1,
    "model_revision": "main",
    "task_name": "ner",
}


@pytest.fixture
def quadriga(build, tmp_path):
    """What a command prints before it stops for want of its input files."""

    def run(*args, command="train"):
        inputs = ["--model_name_or_path", tmp_path / "absent", "--output_dir", tmp_path / "out"]
        inputs += ["--task", "token-classification", "--train_file", tmp_path / "absent.conll"]
        inputs += ["--validation_file", tmp_path / "absent.conll"]
        inputs += ["--test_file", tmp_path / "absent.conll"]
        inputs += ["--do_train"]
        words = [build / "quadriga", command, *args, *inputs]
        result = subprocess.run(words, capture_output=True, text=True, timeout=60, check=False)
        assert result.returncode == 2, result.stderr
        return result.stderr

    return run


def assert_options_passed(output):
    assert "have no effect" in output  # logged only when every option has been accepted
    assert "absent" in output


@pytest.mark.parametrize("command", ["train", "evaluate", "predict"])
@pytest.mark.parametrize("defaults", [FIELDS, OTHERS], ids=["installed", "others"])
def test_defaults_pass_in_a_file(quadriga, tmp_path, command, defaults):
    (tmp_path / "run.json").write_text(json.dumps(defaults))
    assert_options_passed(quadriga(tmp_path / "run.json", command=command))


def test_defaults_pass_as_flags(quadriga):
    scalars = {**FIELDS, **OTHERS}.items()
    assert_options_passed(quadriga(*(f"--{k}={v}" for k, v in scalars if v not in (None, []))))


def test_dumped_arguments_pass(quadriga, tmp_path):
    (tmp_path / "run.json").write_text(TrainingArguments(output_dir=tmp_path.name).to_json_string())
    assert_options_passed(quadriga(tmp_path / "run.json"))


def test_an_unknown_name_is_caught_even_when_null(quadriga, tmp_path):
    (tmp_path / "run.json").write_text('{"lerning_rate": null}')
    assert "unknown option\n  Did you mean learning_rate?" in quadriga(tmp_path / "run.json")
