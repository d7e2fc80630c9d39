"""Runs the tokenizer probe, compares it with `tokenizers`, and generates awkward text."""

import json
import os
import random
import subprocess
import unicodedata

COLUMNS = ["ids", "type_ids", "word_ids", "offsets", "decoded", "decoded_plain"]
# Every line of the public data and every plane of Unicode, which takes minutes.
EXHAUSTIVE = bool(os.environ.get("QUADRIGA_EXHAUSTIVE"))


class Probe:
    def __init__(self, build, scratch):
        self.program = build / "tests" / "tokenizer_probe"
        self.request = scratch / "request.json"

    def run(self, folder, inputs=(), **request):
        """An input is a text, a tuple of two texts, or a list of words."""
        inputs = [
            each
            if isinstance(each, str)
            else {"pair" if isinstance(each, tuple) else "words": each}
            for each in inputs
        ]
        self.request.write_text(json.dumps({"inputs": inputs, **request}))
        done = subprocess.run(
            [self.program, folder, self.request], capture_output=True, timeout=120
        )
        assert done.returncode == 0, done.stderr.decode()
        return {**json.loads(done.stdout), "log": done.stderr.decode()}

    def differences(self, folder, oracle, inputs, columns=COLUMNS, add_special_tokens=True):
        """(input, column, ours, theirs) for each disagreement. The inputs are of one kind."""
        oracle.no_truncation()
        oracle.no_padding()
        encodings = oracle.encode_batch(
            inputs,
            is_pretokenized=isinstance(inputs[0], list),
            add_special_tokens=add_special_tokens,
        )
        ids = [each.ids for each in encodings]
        theirs = {
            "ids": lambda: ids,
            "type_ids": lambda: [each.type_ids for each in encodings],
            "word_ids": lambda: [[-1 if w is None else w for w in e.word_ids] for e in encodings],
            "offsets": lambda: [[at for span in e.offsets for at in span] for e in encodings],
            "decoded": lambda: oracle.decode_batch(ids, skip_special_tokens=False),
            "decoded_plain": lambda: oracle.decode_batch(ids, skip_special_tokens=True),
        }
        ours = self.run(folder, inputs, report=columns, add_special_tokens=add_special_tokens)
        return [
            (each, column, found, expected)
            for column in columns
            for each, found, expected in zip(inputs, ours[column], theirs[column](), strict=True)
            if found != expected
        ]

    def compare(self, folder, oracle, inputs, **options):
        found = self.differences(folder, oracle, inputs, **options)
        shortest = min(found, key=lambda each: len(str(each[0])), default=None)
        assert not found, f"{len(found)} differences, such as {shortest!a}"

    def sweep(self, folder, oracle, context):
        """The characters on which the two disagree, each tried in `context`, a format string."""
        planes = range(17) if EXHAUSTIVE else [0, 1]
        codes = [plane << 16 | low for plane in planes for low in range(1 << 16)]
        characters = [chr(code) for code in codes if not 0xD800 <= code < 0xE000]
        # Blocks first: one input a character would take ten times as long.
        for size in (64, 1):
            blocks = [characters[at : at + size] for at in range(0, len(characters), size)]
            texts = {" ".join(map(context.format, block)): block for block in blocks}
            found = self.differences(folder, oracle, list(texts), ["ids", "word_ids", "offsets"])
            characters = sorted({c for text, *_ in found for c in texts[text]})
            if not characters:
                break
        return characters

    def assert_only_new_characters_differ(self, folder, oracle, context):
        differing = self.sweep(folder, oracle, context)
        old = self.run(folder, differing, report=["in_unicode_14"])["in_unicode_14"]
        print(len(differing), "code points differ")
        assert [hex(ord(c)) for c, is_old in zip(differing, old, strict=True) if is_old] == []


def span(first, last):
    """The characters of a range that Unicode 3.2 had, on which all tables agree."""
    characters = map(chr, range(first, last + 1))
    return [c for c in characters if unicodedata.ucd_3_2_0.category(c) != "Cn"]


WORDS = "the The don't I'll we've it's 'S do not naïve İstanbul ΟΔΟΣ Straße unaffable"
SYMBOLS = "3.14 1,000 007 ½ ① x² ™ ﬁ ㍿ ﷺ … ## ##ing ▁ ▁a Ġ _ -- ... <0x41>"
SPECIALS = "[CLS] [SEP] [MASK] [UNK] [mask] [MASK <s> </s> <mask> <unk> <pad> <MASK> \uff1cs\uff1e"
FRAGMENTS = [
    WORDS.split(),
    SYMBOLS.split(),
    [" "] * 6 + ["  ", "   ", "\t", "\n", "\r\n", "\r", " \n "],
    list(" \u0085\u00a0\u1680\u2003\u2009\u2028\u2029\u202f\u205f\u3000"),
    span(0x00, 0x1F) + list("\x7f\x9f\xad\u180e\u200b\u200c\u200d\u200e\u2060\ufeff\ufffd\ue000"),
    span(0x20, 0x7E),
    span(0x61, 0x7A),
    span(0xA1, 0x24F) + span(0x1E00, 0x1FFF),
    span(0x300, 0x36F) + list("\u0301\u0308\u0323\u3099\uff9e\u20e3\ufe0f") * 8,
    span(0x370, 0x4FF),
    span(0x590, 0x6FF),
    span(0x900, 0x97F) + span(0xB80, 0xBFF) + span(0xE00, 0xE7F),
    span(0x1100, 0x11FF) + span(0x3131, 0x318E) + span(0xAC00, 0xAD00),
    span(0x3000, 0x30FF) + span(0xFF00, 0xFFEF),
    span(0x4E00, 0x4F00) + span(0xF900, 0xF920) + span(0x20000, 0x20020),
    span(0x2000, 0x22FF),
    ["😀", "👍🏽", "👩‍👩‍👧‍👦", "🏳️‍🌈", "🇩🇪", "🇫", "❤️", "1️⃣", "©️", "🧑🏿‍🚀", "𝐀", "𐐀"],
    SPECIALS.split(),
]


def generated_texts(count, seed=0, extra=()):
    """Runs of fragments of one kind, so that both words and clashes of kinds occur."""
    rng = random.Random(seed)
    kinds = FRAGMENTS + [[" "]] * 4 + [list(extra)] * (5 if extra else 0)
    return [
        "".join(
            "".join(rng.choices(rng.choice(kinds), k=rng.choice([1, 1, 1, 2, 4])))
            for _ in range(rng.randrange(14))
        )
        for _ in range(count)
    ]


def as_pairs(texts):
    return list(zip(texts[::2], texts[1::2], strict=False))


def as_words(texts):
    """Words as a file may hold them: some empty, some with spaces inside."""
    return [text.split(" ", 5) for text in texts]
