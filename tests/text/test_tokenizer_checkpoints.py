"""Published tokenizers, against `tokenizers` on their tokenizer.json and against AutoTokenizer."""

import functools
import json
import shutil
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from tokenizer_oracle import EXHAUSTIVE, Probe, as_pairs, as_words, generated_texts
from tokenizers import Tokenizer
from transformers import AutoTokenizer

CASED = "google-bert/bert-base-cased"
UNCASED = "google-bert/bert-base-uncased"
MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
ROBERTA = "FacebookAI/roberta-base"
XLM_ROBERTA = "FacebookAI/xlm-roberta-base"
MODELS = [CASED, UNCASED, MULTILINGUAL, ROBERTA, XLM_ROBERTA]
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
DATA = Path(__file__).parents[3] / "shared" / "data"
FILES = ["config.json", "tokenizer*.json", "vocab.txt", "special_tokens_map.json"]


@pytest.fixture
def probe(build, tmp_path):
    return Probe(build, tmp_path)


@functools.cache
def folder_of(model):
    return Path(snapshot_download(model, allow_patterns=FILES))


@functools.cache
def oracle_of(model):
    return Tokenizer.from_file(str(folder_of(model) / "tokenizer.json"))


@functools.cache
def words_oracle_of(model):
    if model != ROBERTA:
        return oracle_of(model)
    return AutoTokenizer.from_pretrained(folder_of(model), add_prefix_space=True).backend_tokenizer


@pytest.mark.parametrize("model", MODELS)
def test_generated_unicode(probe, model):
    texts = generated_texts(3000)
    probe.compare(folder_of(model), oracle_of(model), texts)
    probe.compare(folder_of(model), oracle_of(model), as_pairs(texts))
    probe.compare(folder_of(model), words_oracle_of(model), as_words(texts))


@functools.cache
def public_texts():
    """The distinct lines of each data set, with those of a CoNLL file joined into sentences."""
    texts = []
    for folder in sorted(path for path in DATA.iterdir() if path.is_dir()):
        found = {}
        for path in sorted(folder.rglob("*.*")):
            if path.suffix == ".png":
                continue
            content = path.read_text(encoding="utf-8")
            if path.suffix in (".conll", ".conllu", ".iob2"):
                column = 0 if path.suffix == ".conll" else 1
                rows = [
                    row.split("\t") if "\t" in row.strip() else None for row in content.split("\n")
                ]
                content = "".join(row[column] + " " if row else "\n" for row in rows)
            found.update(dict.fromkeys(content.split("\n")))
        texts += list(found)[:: 1 if EXHAUSTIVE else 1 + len(found) // 200]
    return texts


@pytest.mark.skipif(not DATA.is_dir(), reason="needs the public data sets")
@pytest.mark.parametrize("model", MODELS)
def test_public_data(probe, model):
    print(len(public_texts()), "texts")
    for at in range(0, len(public_texts()), 20_000):
        texts = public_texts()[at : at + 20_000]
        probe.compare(folder_of(model), oracle_of(model), texts)
        probe.compare(folder_of(model), oracle_of(model), as_pairs(texts))
        probe.compare(folder_of(model), words_oracle_of(model), [text.split() for text in texts])


@pytest.mark.parametrize("model", MODELS)
def test_every_code_point(probe, model):
    probe.assert_only_new_characters_differ(folder_of(model), oracle_of(model), "a{}1")


@pytest.mark.parametrize("model", [UNCASED, ROBERTA, XLM_ROBERTA])
def test_long_words_take_linear_time(probe, model):
    units = ["a", "ab", " ", "!", "中", "\u0301\u0323", "🇩", "👩\u200d", "<mask> ", "<mas", "\0"]
    probe.compare(folder_of(model), oracle_of(model), ["x" + unit * 2001 for unit in units])
    # About a second; quadratic work on any one of these would take minutes.
    reply = probe.run(folder_of(model), ["x" + unit * 300_000 for unit in units])
    assert reply["encode_seconds"] < 20


def assert_as_auto_tokenizer(probe, folder, extra=()):
    auto = AutoTokenizer.from_pretrained(folder)
    texts = generated_texts(600, seed=1, extra=extra)
    probe.compare(folder, auto.backend_tokenizer, texts)
    probe.compare(folder, auto.backend_tokenizer, as_pairs(texts))
    reply = probe.run(folder)
    assert reply["before"] + reply["after"] == auto("")["input_ids"]
    assert len(reply["before"]) == 1
    assert reply["unknown_id"] == auto.unk_token_id
    assert reply["vocab_size"] == len(auto)
    return reply


def export(probe, model, folder, without=(), **settings):
    """Copies the files that an export would, and changes tokenizer_config.json."""
    source = folder_of(model)
    folder.mkdir()
    for name in ["config.json", *probe.run(source)["file_names"]]:
        if (source / name).exists() and name not in without:
            shutil.copyfile(source / name, folder / name)
    path = folder / "tokenizer_config.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **settings}))
    return folder


@pytest.mark.parametrize("model", [CASED, MINILM, ROBERTA, XLM_ROBERTA])
def test_export_loads_in_auto_tokenizer(probe, tmp_path, model):
    reply = assert_as_auto_tokenizer(probe, export(probe, model, tmp_path / "export"))
    assert reply["needs_prefix_space"] == (model == ROBERTA)
    assert reply["log"] == ""


def test_the_files_truncation_and_padding_do_not_apply(probe):
    ids = probe.run(folder_of(MINILM), ["word", "word " * 300], report=["ids"])["ids"]
    assert [len(each) for each in ids] == [3, 302]


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        (CASED, {"do_lower_case": True}),
        (UNCASED, {"strip_accents": False, "tokenize_chinese_chars": False}),
        (ROBERTA, {"add_prefix_space": True, "trim_offsets": False}),
        (XLM_ROBERTA, {"add_prefix_space": False}),
    ],
)
def test_the_configuration_overrides_the_file_and_says_so(probe, tmp_path, model, settings):
    reply = assert_as_auto_tokenizer(probe, export(probe, model, tmp_path / "export", **settings))
    assert "overrides" in reply["log"]


def test_the_generic_class_runs_the_file_as_written(probe, tmp_path):
    settings = {"do_lower_case": True, "tokenizer_class": "PreTrainedTokenizerFast"}
    folder = export(probe, CASED, tmp_path / "export", unk_token="[UNK]", **settings)
    assert assert_as_auto_tokenizer(probe, folder)["log"] == ""


@pytest.mark.parametrize("model", [CASED, ROBERTA])
def test_saved_with_new_tokens(probe, tmp_path, model):
    auto = AutoTokenizer.from_pretrained(folder_of(model))
    auto.add_tokens(["Quadriga", "two words"])
    auto.add_special_tokens({"extra_special_tokens": ["<e1>"]})
    auto.save_pretrained(tmp_path / "saved")
    reply = assert_as_auto_tokenizer(probe, tmp_path / "saved", ["Quadriga", "two words", "<e1>"])
    assert reply["log"] == ""


LISTED = {
    "28996": {"content": "Quadriga", "normalized": True, "single_word": True, "special": False},
    "28997": {"content": "<e1>", "normalized": False, "lstrip": True, "special": True},
}


@pytest.mark.parametrize(
    ("settings", "files"),
    [
        ({}, {}),
        ({"do_lower_case": True, "strip_accents": False, "cls_token": "<e1>"}, {}),
        ({"added_tokens_decoder": LISTED, "additional_special_tokens": ["<e2>"]}, {}),
        (
            {"strip_accents": True},
            {
                "added_tokens.json": {"<e1>": 28997, "Quadriga": 28996},
                "special_tokens_map.json": {
                    "sep_token": "<e1>",
                    "mask_token": {"content": "[MASK]", "lstrip": True},
                    "additional_special_tokens": ["<e2>"],
                },
            },
        ),
    ],
)
def test_vocab_txt_alone(probe, tmp_path, settings, files):
    folder = export(probe, CASED, tmp_path / "export", without=["tokenizer.json"], **settings)
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    assert_as_auto_tokenizer(probe, folder, ["Quadriga", "quadriga", "<e1>", "<e2>"])
