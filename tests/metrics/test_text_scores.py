"""BLEU and chrF against sacreBLEU, and ROUGE against rouge-score."""

import json
import random
import re
import statistics
from pathlib import Path

import pytest
from nltk.stem.porter import PorterStemmer
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics import BLEU, CHRF

DATA = Path(__file__).parents[3] / "shared" / "data"
ROUGES = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
PIECES = [
    *re.findall(
        r"\S+", "the The cat cats ran running dying it's e-mail U.S. 3.5 1,200.50 7- .5 5."
    ),
    *re.findall(
        r"\S+", "&amp; &quot; &lt; &gt; &amp;lt; &amp;quot; <skipped> ... a.,5 Köln 猫が 한국"
    ),
    *"0123.,.,--'!\"#$%&()*+/:;<=>?@[\\]^_`{|}~",
    *"\n\n\n\t\r\x0b\x1c\x1f\x85\xa0\u1680\u180e\u2000\u2009\u200b\u2028\u202f\u3000\ufeff",
    *"\u0130\u212a\u00df\u0663\u2014\u201c\u3002\uff0c\u4e2d\u6587\U00020000\U0001f600",
    "-\n",
]


def awkward_corpora(count):
    rng = random.Random(0)

    def corpus():
        for _ in range(rng.choice([1, 1, 2, 6])):
            pieces = rng.sample(PIECES, rng.choice([4, 30]))
            wanted = [rng.choice(pieces) + rng.choice(["", " "]) for _ in range(rng.randint(0, 30))]
            noise, loss = rng.choice([0, 0.1, 0.7]), rng.choice([0, 0, 0.2, 0.2, 0.6, 1])
            written = [rng.choice(pieces) if rng.random() < noise else piece for piece in wanted]
            yield "".join(p for p in written if rng.random() >= loss), "".join(wanted)

    return [list(corpus()) for _ in range(count)]


def sacre(metric, pairs):
    outputs, references = zip(*pairs, strict=True)
    return metric.corpus_score(outputs, [references]).score


def rouge(pairs):
    scorer = RougeScorer(ROUGES, use_stemmer=True)
    each = [scorer.score(reference, output) for output, reference in pairs]
    return {name: 100 * statistics.fmean(s[name].fmeasure for s in each) for name in ROUGES}


def close(expected):
    return pytest.approx(expected, abs=1e-9)


def public(name):
    if not (DATA / name).exists():
        pytest.skip(f"{name} is not here")
    return (DATA / name).read_text("utf-8").removesuffix("\n").split("\n")


@pytest.mark.parametrize(
    ("language", "tokens"),
    [
        ("", "13a"),
        ("kok", "13a"),
        ("zh_CN", "zh"),
        ("zho_Hans", "zh"),
        ("ja", "char"),
        ("ko_KR", "char"),
    ],
)
def test_bleu_of_awkward_text(scored, language, tokens):
    corpora, metric = awkward_corpora(300), BLEU(tokenize=tokens)
    assert scored("bleu", corpora, language=language) == close([sacre(metric, c) for c in corpora])


def test_every_character_is_spaced_as_sacrebleu_spaces_it(scored):
    codes = [code for code in range(0x10100) if not 0xD800 <= code < 0xE000]
    texts = ["a".join(map(chr, codes[at : at + 64])) for at in range(0, len(codes), 64)]
    corpora, metric = [[(f"a b c d a{text}a", "a b c d")] for text in texts], BLEU(tokenize="zh")
    assert scored("bleu", corpora, language="zh") == close([sacre(metric, c) for c in corpora])


def test_chrf_of_awkward_text(scored):
    corpora, metric = awkward_corpora(300), CHRF()
    assert scored("chrf", corpora) == close([sacre(metric, c) for c in corpora])


def test_rouge_of_awkward_text(scored):
    rng = random.Random(0)
    # Few words in short lines make many subsequences of one length.
    tied = [[["".join(rng.choices("abc  \n", k=60)) for _ in range(2)]] for _ in range(300)]
    corpora = awkward_corpora(300) + tied
    assert scored("rouge", corpora) == [close(rouge(c)) for c in corpora]


def test_stems(scored):
    rng = random.Random(0)
    endings = re.findall(
        r"\S+",
        """s sses ies ss ied eed ed ing at bl iz y ly e ll ational tional enci ency anci izer bli
        alli ally entli eli ousli ization ation ator alism iveness fulness ousness aliti iviti
        fulli logi logy icate ative alize iciti ical ful ness al ance ence er ic able ible ant ement
        ment ent ion sion tion ou ism ate iti ous ive ize biliti""",
    )
    stemmer = PorterStemmer()
    words = list(stemmer.pool)
    while len(words) < 30_000:
        start = rng.choices("aeioyyllsztbwx1", k=rng.randint(0, 6))
        word = "".join(start + rng.choices(endings, k=rng.randint(0, 3)))
        words += [word] if len(word) >= 3 else []
    assert scored("stem", words, key="text") == [stemmer.stem(word) for word in words]


def test_no_examples_score_zero(scored):
    assert scored("bleu", [[]]) == scored("chrf", [[]]) == [0]
    assert scored("rouge", [[]]) == [dict.fromkeys(ROUGES, 0)]


def test_one_sentence_a_line(scored):
    texts = {
        "": "",
        " \n": "",
        "Mr. Lee paid $3.50. Was it Köln?  Yes!": "Mr. Lee paid $3.50.\nWas it Köln?\nYes!",
        "one\r\n\n two ": "one\ntwo",
        "it rained. we left.": "it rained. we left.",
    }
    assert scored("sentences", texts, key="text") == list(texts.values())


def test_public_translations(scored):
    references = public("multi30k/val.target")
    pairs = list(zip(public("multi30k/train.target"), references, strict=False))
    assert scored("bleu", [pairs], language="de") == close([sacre(BLEU(), pairs)])
    assert scored("chrf", [pairs]) == close([sacre(CHRF(), pairs)])


def test_public_texts_of_several_lines(scored):
    pairs = [(r["question"], r["answer"]) for r in map(json.loads, public("gsm8k/test.jsonl"))]
    assert scored("rouge", [pairs]) == [close(rouge(pairs))]
