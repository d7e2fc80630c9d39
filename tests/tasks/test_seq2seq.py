"""Translation and summarisation: files, languages, scores and frozen parts."""

import csv
import json

import pytest
import sacrebleu
from rouge_score.rouge_scorer import RougeScorer
from safetensors.torch import load_file

from tests.support.runs import GRADIENT_FLAGS, assert_same_tensors, sim
from tests.support.text_reference import texts_of
from tests.support.texts import pairs, small_writer, write_pairs, write_records

ROWS = [(source, target.strip()) for source, target in pairs(8)]


@pytest.fixture(scope="module")
def t5(tmp_path_factory):
    return small_writer(tmp_path_factory.mktemp("t5") / "m", "t5")


@pytest.fixture(scope="module")
def mbart(tmp_path_factory):
    return small_writer(tmp_path_factory.mktemp("mbart") / "m", "mbart")


def write_parallel(folder, stem, rows):
    folder.mkdir(exist_ok=True)
    for side, extension in enumerate(["source", "target"]):
        (folder / f"{stem}.{extension}").write_text("".join(row[side] + "\n" for row in rows))
    return folder / f"{stem}.source"


def write_table(path, header, rows, delimiter):
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([header, *rows])
    return path


def test_every_form_of_file_gives_the_same_loss(quadriga, t5, tmp_path):
    nested = [{"id": 1, "translation": {"de": b, "en": a}} for a, b in ROWS]
    files = [
        write_pairs(tmp_path / "a.jsonl", ROWS),
        write_parallel(tmp_path / "d", "val", ROWS),
        write_records(tmp_path / "b.json", nested),
        write_table(tmp_path / "c.csv", ["de", "en"], [row[::-1] for row in ROWS], ","),
        write_table(tmp_path / "e.tsv", ["en", "german"], ROWS, "\t"),
    ]
    flags = {"model_name_or_path": t5, "source_lang": "en", "predict_with_generate": False}
    runs = [quadriga("evaluate", validation_file=file, target_lang="de", **flags) for file in files]
    runs.append(quadriga("evaluate", validation_file=files[2], **flags))
    assert len({run.results["eval_loss"] for run in runs}) == 1

    unclear = quadriga(
        "evaluate", 2, model_name_or_path=t5, task="translation", validation_file=files[2]
    )
    assert "--source_lang" in unclear.log


def test_columns_are_never_taken_by_their_order(quadriga, tmp_path):
    flags = {"model_name_or_path": small_writer(tmp_path / "m", "nllb"), "max_steps": 1}
    flags |= {"source_lang": "en", "target_lang": "de", "predict_with_generate": False}
    codes = write_table(tmp_path / "a.csv", ["de", "en"], ROWS, ",")
    assert '--text_column_name "en"' in quadriga("train", train_file=codes, **flags).log
    words = write_table(tmp_path / "b.csv", ["German", "English"], ROWS, ",")
    assert "--text_column_name" in quadriga("train", 2, train_file=words, **flags).log


def test_what_a_model_remembers_applies_only_to_the_same_job(quadriga, t5, tmp_path):
    data = write_table(tmp_path / "a.csv", ["de", "en"], ROWS, ",")
    flags = {"source_lang": "en", "target_lang": "de", "source_prefix": "to German: "}
    trained = quadriga("train", model_name_or_path=t5, train_file=data, max_steps=1, **flags)
    flags = {"model_name_or_path": trained.folder, "validation_file": data, "max_new_tokens": 2}
    assert '"to German: "' in quadriga("evaluate", **flags).log
    assert "give both" in quadriga("evaluate", 2, **flags, source_lang="de").log
    back = {"source_lang": "de", "target_lang": "en"}
    assert "--source_prefix" in quadriga("evaluate", 2, **flags, **back).log
    assert '--text_column_name "de"' in quadriga("evaluate", **flags, **back, source_prefix="").log
    flags["validation_file"] = write_pairs(tmp_path / "b.jsonl", ROWS)
    assert "eval_rouge1" in quadriga("evaluate", **flags, source_prefix="summarize: ").results


def test_the_older_scripts_flags(quadriga, mbart, tmp_path):
    for stem in ("train", "val", "test"):
        write_parallel(tmp_path / "data", stem, ROWS)
    flags = {"model_name_or_path": mbart, "data_dir": tmp_path / "data", "tgt_lang": "de"}
    flags |= {"freeze_encoder": True, "freeze_embeds": True, "label_smoothing": 0.1, "n_val": 3}
    flags |= {"do_predict": True, "predict_with_generate": True, "eval_beams": 2, "n_train": -1}
    run = quadriga("train", **flags, adafactor=True, val_max_target_length=6, learning_rate=0.01)
    assert (run.results["eval_samples"], run.results["predict_samples"]) == (3, len(ROWS))
    assert "assuming the tokenizer's, en_XX" in run.log
    languages = [run.results[key] for key in ("source_lang", "target_lang", "assumed_options")]
    assert languages == ["en_XX", "de_DE", ["source_lang"]]

    before = load_file(mbart / "model.safetensors")
    changed = {name for name, tensor in run.weights.items() if not tensor.equal(before[name])}
    assert changed == {name for name in before if ".decoder.l" in name}
    state = load_file(run.folder / "checkpoint-3" / "optimizer.safetensors")
    assert {key.split("/")[1] for key in state} == changed


def test_frozen_parts_leave_the_other_gradients_as_they_were(quadriga, t5, tmp_path):
    flags = {"model_name_or_path": t5, "task": "translation", **GRADIENT_FLAGS}
    flags |= {"train_file": write_pairs(tmp_path / "a.jsonl", ROWS)}
    whole = quadriga("train", **flags).gradients()
    frozen = quadriga("train", **flags, freeze_encoder=True).gradients()
    assert_same_tensors(frozen, {k: v for k, v in whole.items() if k.startswith("decoder.")}, 1e-6)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"task": "translation"}, "--target_lang is missing"),
        ({"tgt_lang": "tlh"}, "de_DE"),
        ({}, "--task translation or --task summarization"),
        ({"tgt_lang": "de", "max_source_length": 2}, "from 3 to 300 tokens"),
        ({"tgt_lang": "de", "forced_bos_token": "fr_XX"}, "not the target's language"),
        ({"task": "translation", "crf": True}, "--crf is not an option of translation"),
        ({"task": "causal-lm"}, "cannot do causal-lm"),
    ],
)
def test_refusals(quadriga, mbart, tmp_path, flags, message):
    data = write_pairs(tmp_path / "a.jsonl", ROWS)
    assert message in quadriga("train", 2, model_name_or_path=mbart, train_file=data, **flags).log


def test_parallel_files_of_unequal_length(quadriga, t5, tmp_path):
    source = write_parallel(tmp_path / "d", "train", ROWS[:3])
    source.with_suffix(".target").write_text("a\nb\nc\nd\n")
    log = quadriga("train", 2, model_name_or_path=t5, task="translation", train_file=source).log
    assert "3 lines" in log and "4" in log


def test_it_learns_long_targets_and_is_scored_on_whole_references(quadriga, tmp_path):
    model = small_writer(tmp_path / "m", "bart", 0.0)
    rows = [("a", " ".join("abcdefghijklmnopqrstuvwxyz")), ("b", "one two. Three four five")]
    data = write_pairs(tmp_path / "a.jsonl", rows)
    flags = {"model_name_or_path": model, "source_prefix": "translate: ", "train_file": data}
    trained = quadriga("train", **flags, max_steps=300, learning_rate=0.01, save_strategy="no")
    flags = {"model_name_or_path": trained.folder, "test_file": data}
    whole = quadriga("predict", **flags)
    assert texts_of(whole) == [target for _, target in rows]
    assert whole.results["predict_length_limit_number"] == 0

    flags |= {"max_new_tokens": 24, "max_target_length": 5}
    cut = quadriga("predict", **flags)
    assert cut.results["predict_length_limit_number"] == 1
    assert "2 rows cut to the --max_target_length" in cut.log
    references = [target for _, target in rows]
    bleu = sacrebleu.corpus_bleu(texts_of(cut), [references]).score
    assert 0 < bleu < 100
    assert cut.results["predict_bleu"] == pytest.approx(bleu)
    chrf = sacrebleu.corpus_chrf(texts_of(cut), [references]).score
    assert cut.results["predict_chrf"] == pytest.approx(chrf)

    summary = quadriga("predict", **flags, task="summarization", source_prefix="translate: ")
    scorer = RougeScorer(["rouge2"], use_stemmer=True)
    scores = [
        scorer.score(*pair)["rouge2"].fmeasure
        for pair in zip(references, texts_of(cut), strict=True)
    ]
    assert summary.results["predict_rouge2"] == pytest.approx(50 * sum(scores))

    (tmp_path / "new.txt").write_text("b\n\na\n")
    lines = quadriga("predict", model_name_or_path=trained.folder, test_file=tmp_path / "new.txt")
    assert texts_of(lines)[::2] == references[::-1]
    assert "predict_bleu" not in lines.results


def test_an_evaluation_that_does_not_fit_is_taken_in_smaller_pieces(quadriga, t5, tmp_path):
    """Beside one long row, the short ones fill a grid that none needs alone."""
    data = write_pairs(tmp_path / "a.jsonl", [("a b " * 300, "c"), *pairs(60)])
    flags = {"model_name_or_path": t5, "task": "summarization", "test_file": data}
    flags |= {"max_new_tokens": 3, "micro_batch_tokens": 30000}
    whole = quadriga("predict", **flags)
    tight = quadriga("predict", **flags, env=sim(1), device_memory="128MiB")
    assert tight.predictions == whole.predictions
    assert tight.results["predict_loss"] == pytest.approx(whole.results["predict_loss"], 1e-5)


def test_the_models_generation_settings_apply(quadriga, tmp_path):
    model = small_writer(tmp_path / "m", "t5")
    flags = {"model_name_or_path": model, "task": "translation"}
    flags |= {"test_file": write_pairs(tmp_path / "a.jsonl", ROWS)}
    file = model / "generation_config.json"
    settings = json.loads(file.read_text())
    file.write_text(json.dumps(settings | {"max_length": 31, "min_length": 31}))
    assert quadriga("predict", **flags).results["predict_gen_len"] == 30
    file.write_text(json.dumps(settings | {"num_beam_groups": 2}))
    assert "num_beam_groups" in quadriga("predict", 2, **flags).log
