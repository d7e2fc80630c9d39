"""The tokenizers of the generative families, against AutoTokenizer."""

import json
import random
import shutil
import subprocess
from pathlib import Path

import made_up_tokenizers as made_up
import pytest
from huggingface_hub import snapshot_download
from tokenizer_oracle import EXHAUSTIVE, Probe, as_pairs, generated_texts
from transformers import AutoTokenizer

TOKENS = "<extra_id_0> <extra_id_99> <|endoftext|> <|im_end|> <think> [INST] [REF] >>fra<< >>x<<"
TOKENS += " en_XX sl_SI deu_Latn __de__ ."
TEXTS = generated_texts(20_000 if EXHAUSTIVE else 400, seed=2, extra=TOKENS.split())


@pytest.fixture
def probe(build, tmp_path):
    return Probe(build, tmp_path)


def assert_equal(inputs, ours, theirs):
    found = [each for each in zip(inputs, ours, theirs, strict=True) if each[1] != each[2]]
    assert not found, f"{len(found)} differences, such as {min(found, key=lambda f: len(f[0]))!a}"


def assert_same_ids(auto, ours, theirs):
    """Releases of SentencePiece round differently, so "II I" in one may be "I II" in another."""
    if type(auto).__name__ == "MarianTokenizer":
        assert sum(a != b for a, b in zip(ours, theirs, strict=True)) <= len(TEXTS) // 100
        ours, theirs = map(sorted, ours), map(sorted, theirs)
    assert_equal(TEXTS, ours, theirs)


def assert_as_auto_tokenizer(probe, folder):
    auto = AutoTokenizer.from_pretrained(folder)
    ids = auto(TEXTS)["input_ids"]
    # A model may write any sequence, not only those that a text gives.
    rng = random.Random(0)
    sequences = ids + [rng.choices(range(len(auto)), k=6) for _ in range(100)]
    reply = probe.run(folder, TEXTS, report=["ids", "offsets"], decode=sequences)
    assert_same_ids(auto, reply["ids"], ids)
    texts = [
        [auto.decode(each, skip_special_tokens=skip) for skip in (False, True)]
        for each in sequences
    ]
    assert_equal(sequences, reply["texts"], texts)
    assert reply["before"] + reply["after"] == auto("")["input_ids"]
    assert reply["vocab_size"] == len(auto)
    assert reply["end_id"] == auto.eos_token_id
    assert reply["padding_id"] == (-1 if auto.pad_token is None else auto.pad_token_id)
    if auto.is_fast:
        spans = auto(TEXTS, return_offsets_mapping=True)["offset_mapping"]
        assert_equal(TEXTS, reply["offsets"], [[at for span in e for at in span] for e in spans])
    if not auto.is_fast or reply["languages"]:
        ours = probe.run(folder, TEXTS, report=["ids"], target=True)["ids"]
        assert_same_ids(auto, ours, auto(text_target=TEXTS)["input_ids"])
    return auto, reply


@pytest.mark.parametrize(
    ("model", "without"),
    [
        ("google-t5/t5-small", None),
        ("google-t5/t5-small", "tokenizer.json"),
        ("google/flan-t5-small", None),
        ("google/flan-t5-small", "tokenizer.json"),
        ("distilbert/distilgpt2", None),
        ("distilbert/distilgpt2", "tokenizer.json"),
        ("facebook/bart-large-cnn", None),
        ("facebook/bart-large-cnn", "tokenizer.json"),
        ("HuggingFaceTB/SmolLM2-135M", None),
        ("HuggingFaceTB/SmolLM2-135M", "tokenizer.json"),
    ],
)
def test_published(probe, tmp_path, model, without):
    names = probe.run(made_up.write(tmp_path / "any", made_up.qwen()))["file_names"]
    names = [name for name in ["config.json", *names] if name != without]
    source = Path(snapshot_download(model, allow_patterns=names))
    (tmp_path / "export").mkdir()
    for name in names:
        if (source / name).exists():
            shutil.copyfile(source / name, tmp_path / "export" / name)
    assert_as_auto_tokenizer(probe, tmp_path / "export")


@pytest.mark.skipif(not EXHAUSTIVE, reason="loads 250,000 pieces several times")
@pytest.mark.parametrize("name", ["XLMRobertaTokenizer", "MBartTokenizer", "MBart50Tokenizer"])
def test_the_vocabulary_of_mbart(probe, tmp_path, name):
    file = "sentencepiece.bpe.model"
    source = Path(snapshot_download("FacebookAI/xlm-roberta-base", allow_patterns=[file]))
    contents = made_up.mbart(tokenizer_class=name) | {file: (source / file).read_bytes()}
    assert_as_auto_tokenizer(probe, made_up.write(tmp_path / "model", contents))


@pytest.mark.parametrize(
    ("make", "settings"),
    [
        (made_up.mbart, {"tokenizer_class": "XLMRobertaTokenizer"}),
        (made_up.mbart, {}),
        (made_up.mbart, {"additional_special_tokens": None, "clean_up_tokenization_spaces": True}),
        (made_up.mbart50, {"src_lang": "de_DE", "tgt_lang": "sl_SI"}),
        (made_up.nllb, {"tgt_lang": "deu_Latn", "clean_up_tokenization_spaces": True}),
        (made_up.nllb, {"legacy_behaviour": True}),
        (made_up.m2m100, {"tgt_lang": "de"}),
        (made_up.m2m100, {"tgt_lang": "de", "language_codes": "wmt21"}),
        (made_up.marian, {}),
        (made_up.marian, {"clean_up_tokenization_spaces": True}),
        (made_up.mt5, {}),
        (made_up.llama, {}),
        (made_up.llama, {"legacy": True, "add_eos_token": True}),
        (made_up.llama, {"add_prefix_space": False, "add_bos_token": False}),
        (made_up.mistral, {}),
        (made_up.mistral, {"legacy": False, "added_tokens_decoder": {"3": {"content": "<think>"}}}),
        (made_up.generic_unigram, {}),
        (made_up.qwen, {"tokenizer_class": "GPT2Tokenizer"}),
        (made_up.qwen, {"model_type": "qwen3", "pad_token": None, "add_prefix_space": True}),
    ],
)
def test_made_up_as_published_and_as_saved(probe, tmp_path, make, settings):
    folder = made_up.write(tmp_path / "model", make(**settings))
    auto, reply = assert_as_auto_tokenizer(probe, folder)
    assert {path.name for path in folder.iterdir()} <= {"config.json", *reply["file_names"]}
    pairs = as_pairs([text for text in TEXTS if text][:40])
    ours = probe.run(folder, pairs, report=["ids"])["ids"]
    assert_equal(pairs, ours, [auto(*pair)["input_ids"] for pair in pairs])

    auto.save_pretrained(tmp_path / "saved")
    shutil.copy(folder / "config.json", tmp_path / "saved")
    assert_as_auto_tokenizer(probe, tmp_path / "saved")


def test_a_byte_level_file_that_claims_to_be_llama_runs_as_written(probe, tmp_path):
    folder = made_up.write(tmp_path / "model", made_up.qwen())
    AutoTokenizer.from_pretrained(folder).save_pretrained(folder)
    path = folder / "tokenizer_config.json"
    settings = json.loads(path.read_text()) | {"tokenizer_class": "LlamaTokenizerFast"}
    path.write_text(json.dumps(settings))
    (folder / "config.json").write_text('{"model_type": "llama"}')
    assert_as_auto_tokenizer(probe, folder)


@pytest.mark.parametrize(
    ("make", "count", "default", "other"),
    [
        (made_up.mbart, 25, "en_XX", "ro_RO"),
        (made_up.mbart50, 52, "en_XX", "sl_SI"),
        (made_up.nllb, 202, "eng_Latn", "zho_Hant"),
        (made_up.m2m100, 100, "en", "zu"),
    ],
)
def test_frames(probe, tmp_path, make, count, default, other):
    folder = made_up.write(tmp_path / "model", make())
    auto = AutoTokenizer.from_pretrained(folder, src_lang=other, tgt_lang=other)
    for target, key in [(False, "text"), (True, "text_target")]:
        reply = probe.run(
            folder, ["a"], report=["ids"], language=other, target=target, add_special_tokens=False
        )
        assert reply["before"] + reply["ids"][0] + reply["after"] == auto(**{key: "a"})["input_ids"]
    reply = probe.run(folder)
    assert reply["default_language"] == default
    assert len(reply["languages"]) == count
    name = getattr(auto, "get_lang_token", str)
    assert reply["languages"] == {
        c: auto.convert_tokens_to_ids(name(c)) for c in reply["languages"]
    }


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (made_up.mbart, {"en": "en_XX", "ro_RO": "ro_RO", "deu": "de_DE", "en-GB": "en_XX"}),
        (made_up.mbart50, {"tl": "tl_XX", "zh_TW": "Name one of zh_CN.", "qq": "of ar_AR, cs_CZ"}),
        (made_up.nllb, {"en": "eng_Latn", "ar": "arb_Arab", "sw": "swh_Latn", "DE": "deu_Latn"}),
        (made_up.nllb, {"zh": "Name one of zho_Hans, zho_Hant.", "zh-Hant": "zho_Hant"}),
        (made_up.m2m100, {"en": "en", "en_XX": "en", "deu_Latn": "de", "": "has no language"}),
        (made_up.marian, {"en": "It marks no languages"}),
    ],
)
def test_resolving_languages(probe, tmp_path, make, expected):
    resolved = probe.run(made_up.write(tmp_path / "model", make()), resolve=list(expected))
    for given, answer in expected.items():
        found = resolved["resolved"][given]
        assert answer in found if " " in answer else answer == found


@pytest.mark.parametrize(
    ("make", "settings", "changes", "request_", "message"),
    [
        (made_up.marian, {"separate_vocabs": True}, {}, {}, "separate_vocabs is not supported"),
        (made_up.marian, {"sp_model_kwargs": {"alpha": 0.1}}, {}, {}, '"alpha" is not supported'),
        (made_up.marian, {}, {"target.spm": None}, {}, "found no target.spm"),
        (made_up.marian, {}, {"target.spm": b"text"}, {}, "target.spm: not a SentencePiece model"),
        (made_up.marian, {}, {}, {"language": "en"}, 'has no language "en"'),
        (made_up.llama, {}, {"tokenizer.model": b"IQ== 0\n"}, {}, "not a SentencePiece model"),
        (made_up.llama, {}, {"tokenizer.model": b""}, {}, "not a SentencePiece model"),
        (made_up.mistral, {"fix_mistral_regex": True}, {}, {}, "fix_mistral_regex is not"),
        (made_up.qwen, {}, {"merges.txt": None}, {}, "no tokenizer.json, and no merges.txt"),
        (made_up.mbart, {"src_lang": "english"}, {}, {}, 'src_lang is "english"'),
        (made_up.nllb, {"additional_special_tokens": []}, {}, {}, "List the languages' tokens"),
        (made_up.m2m100, {"language_codes": "other"}, {}, {}, 'language_codes "other"'),
        (made_up.m2m100, {}, {}, {"target": True}, "no default for a target"),
    ],
)
def test_refusals(probe, tmp_path, make, settings, changes, request_, message):
    contents = {name: c for name, c in (make(**settings) | changes).items() if c is not None}
    probe.request.write_text(json.dumps({"inputs": [], **request_}))
    command = [probe.program, made_up.write(tmp_path / "model", contents), probe.request]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2
    assert message in done.stderr
