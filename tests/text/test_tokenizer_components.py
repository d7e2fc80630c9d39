"""Each component by itself, in a small tokenizer.json, against `tokenizers`."""

import functools
import json

import pytest
from tokenizer_oracle import COLUMNS, Probe, as_pairs, as_words, generated_texts
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, processors, trainers
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre

BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
BEHAVIORS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]
LLAMA_3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|"
    r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
TEXTS = generated_texts(600, seed=2)


@pytest.fixture
def probe(build, tmp_path):
    return Probe(build, tmp_path)


@pytest.fixture
def check(probe, tmp_path):
    def run(tokenizer, inputs=TEXTS, edit=lambda file: None, **options):
        file = json.loads(tokenizer.to_str())
        edit(file)
        (tmp_path / "tokenizer.json").write_text(json.dumps(file))
        probe.compare(tmp_path, Tokenizer.from_str(json.dumps(file)), inputs, **options)

    return run


def spelling(**stages):
    """A tokenizer that gives one id a byte, so that it hides nothing of the other stages."""
    vocab = {token: index for index, token in enumerate(BYTES)}
    tokenizer = Tokenizer(models.BPE(vocab, [], byte_fallback=True))
    tokenizer.decoder = decoders.ByteFallback()
    for name, stage in stages.items():
        setattr(tokenizer, name, stage)
    return tokenizer


@functools.cache
def trained_file(kind, prefix="", suffix=""):
    specials = ["<unk>", "<s>", "</s>"]
    common = {"vocab_size": 900, "special_tokens": specials, "show_progress": False}
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre.ByteLevel() if kind == "byte_level" else pre.Metaspace()
    affixes = {"continuing_subword_prefix": prefix, "end_of_word_suffix": suffix}
    trainer = trainers.BpeTrainer(limit_alphabet=200, **affixes, **common)
    tokenizer.train_from_iterator(generated_texts(1500, seed=3), trainer)
    return tokenizer.to_str()


def trained(kind="metaspace", prefix="", suffix="", **stages):
    tokenizer = Tokenizer.from_str(trained_file(kind, prefix, suffix))
    for name, stage in stages.items():
        setattr(tokenizer, name, stage)
    return tokenizer


@pytest.mark.parametrize(
    "normalizer",
    [
        norm.NFC(),
        norm.NFD(),
        norm.NFKC(),
        norm.NFKD(),
        norm.Lowercase(),
        norm.StripAccents(),
        norm.Strip(),
        norm.Strip(left=False),
        norm.Strip(right=False),
        norm.Prepend("▁x"),
        norm.Replace(" ", "▁"),
        norm.Replace("the", ""),
        norm.Replace(Regex(r" {2,}"), " "),
        norm.Replace(Regex(r"^\w+|\s$"), "é_"),
        norm.BertNormalizer(clean_text=False, handle_chinese_chars=False),
        norm.BertNormalizer(strip_accents=True, lowercase=False),
        norm.Sequence(
            [norm.NFKD(), norm.StripAccents(), norm.Lowercase(), norm.NFC(), norm.Strip()]
        ),
    ],
    ids=repr,
)
def test_normalizer(check, normalizer):
    check(spelling(normalizer=normalizer))


@pytest.mark.parametrize(
    "pre_tokenizer",
    [
        pre.BertPreTokenizer(),
        pre.Whitespace(),
        pre.WhitespaceSplit(),
        pre.Digits(individual_digits=True),
        pre.Digits(individual_digits=False),
        pre.ByteLevel(add_prefix_space=True),
        pre.ByteLevel(add_prefix_space=False, use_regex=False),
        *(pre.Punctuation(behavior) for behavior in BEHAVIORS),
        *(pre.Split(" ", behavior) for behavior in BEHAVIORS),
        *(pre.Split(Regex(r"[a-z]+|\d"), behavior, invert=True) for behavior in BEHAVIORS),
        *(pre.Split(Regex(r"[a-z]*"), behavior) for behavior in BEHAVIORS),
        pre.Split(Regex(r"\W"), "isolated"),
        pre.Metaspace(),
        pre.Metaspace(replacement="_", prepend_scheme="never"),
        pre.Metaspace(prepend_scheme="first", split=False),
        pre.Sequence([pre.Punctuation(), pre.Metaspace(prepend_scheme="first"), pre.Digits()]),
        pre.Sequence(
            [pre.Split(Regex(LLAMA_3), "isolated"), pre.ByteLevel(False, use_regex=False)]
        ),
    ],
    ids=lambda stage: repr(stage)[:80],
)
def test_pre_tokenizer(check, pre_tokenizer):
    tokenizer = spelling(pre_tokenizer=pre_tokenizer)
    tokenizer.add_special_tokens(["<s>"])
    check(tokenizer)


@pytest.mark.parametrize(
    ("stages", "context"),
    [
        ({"normalizer": norm.NFKC()}, "a\u0345{}\u0334"),
        ({"normalizer": norm.Sequence([norm.StripAccents(), norm.Lowercase()])}, "{}"),
        ({"normalizer": norm.BertNormalizer(strip_accents=True)}, "{}"),
        ({"pre_tokenizer": pre.Sequence([pre.Whitespace(), pre.Digits()])}, "a{}"),
        ({"pre_tokenizer": pre.Split(Regex(r"\w+|\s"), "isolated")}, "a{}!"),
        ({"pre_tokenizer": pre.Split(Regex(r"[^\w\s]"), "isolated")}, "a{}"),
    ],
)
def test_every_code_point(probe, tmp_path, stages, context):
    tokenizer = spelling(**stages)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    probe.assert_only_new_characters_differ(tmp_path, tokenizer, context)


def test_metaspace_in_the_old_spelling(probe, check, tmp_path):
    old = {"type": "Metaspace", "replacement": "▁", "str_rep": "▁", "add_prefix_space": True}
    check(trained(), edit=lambda file: file.update(pre_tokenizer=old, decoder=old))

    # `tokenizers` itself no longer reads a false add_prefix_space without a prepend_scheme.
    oracle = trained(pre_tokenizer=pre.Metaspace(prepend_scheme="never"))
    file = {**json.loads(oracle.to_str()), "pre_tokenizer": {**old, "add_prefix_space": False}}
    (tmp_path / "tokenizer.json").write_text(json.dumps(file))
    probe.compare(tmp_path, oracle, TEXTS)


def add_entries(file, tokens):
    vocab = file["model"]["vocab"]
    for token in tokens:
        vocab.setdefault(token, len(vocab))


@pytest.mark.parametrize(
    ("settings", "entries"),
    [
        ({}, []),
        ({"fuse_unk": True}, []),
        ({"unk_token": None}, []),
        ({"byte_fallback": True}, BYTES),
        ({"byte_fallback": True, "fuse_unk": True}, BYTES[:0xE3]),
        ({"ignore_merges": True}, ["▁😀", "▁1,000", "▁unaffable", "▁x²"]),
    ],
)
def test_bpe(check, settings, entries):
    def edit(file):
        file["model"].update(settings)
        add_entries(file, entries)

    decoder = decoders.Sequence(
        [
            decoders.Replace("▁", " "),
            decoders.ByteFallback(),
            decoders.Fuse(),
            decoders.Strip(" ", 1),
        ]
    )
    check(trained(decoder=decoder), edit=edit)


def test_bpe_merges_as_strings(check):
    def edit(file):
        file["model"]["merges"] = [" ".join(pair) for pair in file["model"]["merges"]]

    check(trained("byte_level", decoder=decoders.ByteLevel()), edit=edit)


def test_bpe_with_affixes(check):
    check(trained(prefix="##", decoder=decoders.WordPiece(cleanup=False)))
    check(trained(suffix="</w>", decoder=decoders.BPEDecoder()))


@pytest.mark.parametrize("prefix", ["##", "@", ""])
def test_wordpiece(check, prefix):
    tokenizer = trained(prefix=prefix, decoder=decoders.WordPiece(prefix=prefix))
    tokenizer.model = models.WordPiece(
        tokenizer.get_vocab(),
        unk_token="<unk>",
        continuing_subword_prefix=prefix,
        max_input_chars_per_word=7,
    )
    check(tokenizer)


@pytest.mark.parametrize("fallback", [[], BYTES, BYTES[:0xE3]], ids=len)
def test_unigram(check, fallback):
    vocab = trained().get_vocab()
    tokens = sorted(vocab, key=vocab.get) + fallback
    # Few distinct scores, so that ties are common.
    scores = [(token, -1.0 - index % 4) for index, token in enumerate(tokens)]
    tokenizer = Tokenizer(models.Unigram(scores, unk_id=0, byte_fallback=bool(fallback)))
    tokenizer.pre_tokenizer = pre.Metaspace()
    tokenizer.decoder = decoders.Metaspace(prepend_scheme="never")
    check(tokenizer)


TEMPLATE = processors.TemplateProcessing(
    single="$A:1 both",
    pair="<s>:2 $A:3 both $B:0",
    special_tokens=[("<s>", 1), {"id": "both", "ids": [2, 1], "tokens": ["</s>", "<s>"]}],
)


@pytest.mark.parametrize("add_special_tokens", [True, False])
@pytest.mark.parametrize(
    "processor",
    [
        None,
        TEMPLATE,
        processors.BertProcessing(("</s>", 2), ("<s>", 1)),
        processors.RobertaProcessing(("</s>", 2), ("<s>", 1)),
        processors.RobertaProcessing(("</s>", 2), ("<s>", 1), trim_offsets=False),
        processors.ByteLevel(trim_offsets=True),
        processors.Sequence([processors.ByteLevel(trim_offsets=True), TEMPLATE]),
    ],
    ids=lambda stage: repr(stage)[:20],
)
def test_post_processor(check, processor, add_special_tokens):
    tokenizer = trained("byte_level", post_processor=processor)
    tokenizer.add_tokens([AddedToken("<mask>", lstrip=True, rstrip=True)])
    for inputs in (TEXTS, as_pairs(TEXTS), as_words(TEXTS)):
        check(tokenizer, inputs, add_special_tokens=add_special_tokens)


@pytest.mark.parametrize("normalized", [True, False])
@pytest.mark.parametrize("flag", ["special", "single_word", "lstrip", "rstrip"])
def test_added_tokens(check, flag, normalized):
    contents = ["Tok", "Token", "ken", "É", "two words", "<e>", "中"]
    tokenizer = spelling(
        normalizer=norm.Sequence([norm.NFKC(), norm.Lowercase()]),
        pre_tokenizer=pre.Metaspace(prepend_scheme="first"),
    )
    tokenizer.add_tokens([AddedToken(c, normalized=normalized, **{flag: True}) for c in contents])
    texts = generated_texts(600, seed=4, extra=[*contents, "TOKEN", "ｔｏｋ", "e\u0301"])
    # `tokenizers` fails to skip a special token that the normaliser changes.
    unskipped = flag == "special" and normalized
    check(tokenizer, texts, columns=[c for c in COLUMNS if c != "decoded_plain" or not unskipped])
