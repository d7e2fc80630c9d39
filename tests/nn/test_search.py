"""Search against transformers' `generate`."""

import math
import random
from collections import Counter

import pytest
import torch
from transformers import GenerationConfig

from tests.nn.search_oracle import MODEL, generate, search

pytestmark = pytest.mark.filterwarnings("ignore:Unfeasible length constraints")

BART_LARGE_CNN = {
    "eos_token_id": 2,
    "forced_bos_token_id": 0,
    "forced_eos_token_id": 2,
    "early_stopping": True,
    "length_penalty": 2.0,
    "min_length": 56,
    "no_repeat_ngram_size": 3,
    "num_beams": 4,
}
MARIAN = {
    "bad_words_ids": [[23]],
    "eos_token_id": 2,
    "forced_eos_token_id": 2,
    "num_beams": 6,
    "renormalize_logits": True,
}
CHOICES = {
    "num_beams": [2, 3, 5],
    "eos_token_id": [[2, 3], [3, 2, 7], None],
    "early_stopping": [True, "never"],
    "length_penalty": [-1.0, 0.0, 0.6, 2.0],
    "repetition_penalty": [0.7, 1.3, 3.0],
    "no_repeat_ngram_size": [1, 2, 3],
    "encoder_no_repeat_ngram_size": [1, 2],
    "min_length": [3, 8],
    "min_new_tokens": [0, 4],
    "forced_bos_token_id": [0],
    "forced_eos_token_id": [2],
    "suppress_tokens": [[4, 5, 6]],
    "begin_suppress_tokens": [list(range(8, 17))],
    "bad_words_ids": [[[2], [9], [5, 6, 7], *([a, b] for a in range(24) for b in (10, 11, 12))]],
    "renormalize_logits": [True],
}


def prompt_of(ids, most_new_tokens, source=(), key=0):
    return {"ids": ids, "source": source, "most_new_tokens": most_new_tokens, "key": key}


def random_prompts(rng, has_encoder, count=3, limits=(1, 12)):
    def one():
        ids = [rng.randrange(24) for _ in range(rng.randint(1, 5))]
        limit, key = rng.randint(*limits), rng.getrandbits(32)
        return prompt_of([2], limit, ids, key) if has_encoder else prompt_of(ids, limit, key=key)

    return [one() for _ in range(count)]


def random_case(seed, has_encoder, **more):
    rng = random.Random(seed)
    settings = {"eos_token_id": 2, **more}
    for key, values in CHOICES.items():
        if rng.random() < (0.75 if key == "num_beams" else 0.35):
            settings[key] = rng.choice(values)
    model = MODEL | rng.choice([{"end_bias": 0}, {"end_bias": 2}, {"vocabulary": 4001}])
    if model["vocabulary"] > 24:
        model |= {"spread": 64, "end_bias": 24}
    return {"settings": settings, "model": model, "prompts": random_prompts(rng, has_encoder)}


def assert_equal_generate(build, cases):
    for case, texts in zip(cases, search(build, cases), strict=True):
        expected = [generate(case, prompt)[0] for prompt in case["prompts"]]
        assert [text["ids"] for text in texts] == expected, case


@pytest.mark.parametrize("has_encoder", [False, True])
def test_seeded_settings(build, has_encoder):
    assert_equal_generate(build, [random_case(seed, has_encoder) for seed in range(80)])


@pytest.mark.parametrize("settings", [BART_LARGE_CNN, MARIAN], ids=["bart-large-cnn", "marian"])
def test_published_settings(build, settings):
    prompts = random_prompts(random.Random(0), True, count=6, limits=(40, 141))
    assert_equal_generate(build, [{"settings": settings, "model": MODEL, "prompts": prompts}])


def test_greedy_takes_the_lowest_of_equal_tokens(build):
    model = MODEL | {"vocabulary": 4001, "levels": 40}
    prompts = random_prompts(random.Random(0), False)
    assert_equal_generate(build, [{"settings": {}, "model": model, "prompts": prompts}])


@pytest.mark.parametrize(
    "more", [{}, {"do_sample": True}, {"do_sample": True, "top_k": 0, "temperature": 9.0}]
)
def test_texts_are_the_same_alone_together_and_on_another_device(build, more):
    cases = [random_case(seed, seed % 2, **more) for seed in range(16)]
    for case in cases[::3]:
        case["model"] |= {"levels": 16}
    together = search(build, cases)
    assert search(build, [case | {"sim": True} for case in cases]) == together
    alone = search(build, [c | {"prompts": [prompt]} for c in cases for prompt in c["prompts"]])
    assert [text for (text,) in alone] == [text for texts in together for text in texts]


@pytest.mark.parametrize(
    ("settings", "model"),
    [
        ({"top_k": 5, "temperature": 2.0, "repetition_penalty": 2.0}, {}),
        ({"top_k": 3}, {"levels": 4}),
        ({"top_k": 0, "top_p": 0.7, "temperature": 1.5}, {}),
        ({"top_k": 8, "top_p": 0.8, "min_p": 0.2, "temperature": 3.0}, {}),
        ({"top_k": 0, "min_p": 0.3}, {}),
        ({"top_k": 0}, {"spread": 4}),
        ({"top_k": 1, "num_beams": 2}, {}),
        ({"top_k": 0, "num_beams": 2, "temperature": 2.0}, {"spread": 4}),
        ({"top_p": 0.9, "num_beams": 2, "renormalize_logits": True}, {"spread": 3}),
    ],
)
def test_samples_are_distributed_as_those_of_generate(build, settings, model):
    count = 3000
    prompts = [prompt_of([5, 9], 2, key=key) for key in range(count)]
    case = {"settings": settings | {"do_sample": True}, "model": MODEL | model, "prompts": prompts}
    ours = Counter(tuple(text["ids"]) for text in search(build, [case])[0])
    torch.manual_seed(0)
    theirs = Counter(map(tuple, generate(case, prompts[0], count)))

    # The two-sample chi-square statistic, within four standard deviations of its mean.
    both = ours + theirs
    statistic = sum((ours[text] - theirs[text]) ** 2 / total for text, total in both.items())
    assert statistic < len(both) + 4 * math.sqrt(2 * len(both))


def test_sampling_without_top_k_reaches_the_whole_vocabulary(build):
    prompts = [prompt_of([5], 1, key=key) for key in range(1000)]
    model = MODEL | {"vocabulary": 1000, "spread": 0}
    case = {"settings": {"do_sample": True, "top_k": 0}, "model": model, "prompts": prompts}
    quarters = Counter(text["ids"][0] // 250 for text in search(build, [case])[0])
    assert [quarters[i] for i in range(4)] == pytest.approx([250] * 4, abs=55)


@pytest.mark.parametrize("num_beams", [1, 3])
@pytest.mark.parametrize(
    ("settings", "end_bias", "limit", "ends", "hit_limit"),
    [
        ({}, 99, 5, True, False),
        ({}, 99, 1, True, False),
        ({}, -99, 5, False, True),
        ({"forced_eos_token_id": 2}, -99, 5, True, True),
    ],
)
def test_hit_limit(build, num_beams, settings, end_bias, limit, ends, hit_limit):
    settings = settings | {"eos_token_id": [2, 3], "num_beams": num_beams}
    model = MODEL | {"end_bias": end_bias}
    case = {"settings": settings, "model": model, "prompts": [prompt_of([0], limit)]}
    ((text,),) = search(build, [case])
    assert (text["ids"][-1] in (2, 3), text["hit_limit"]) == (ends, hit_limit)


def outcome(build, settings, **model):
    case = {"settings": settings, "model": MODEL | model, "prompts": [prompt_of([0], 3)]}
    return search(build, [case])[0]


@pytest.mark.parametrize("settings", [{}, {"num_beams": 2}, {"do_sample": True, "top_k": 0}])
def test_logits_that_are_not_numbers_are_reported(build, settings):
    assert "not numbers" in outcome(build, settings, nan=True, vocabulary=4001)


def test_bad_settings_are_refused_by_name(build):
    faults = [
        ({"num_beam_groups": 2}, '"num_beam_groups" is 2, which is not implemented'),
        ({"typical_p": 0.9}, "Remove the key, or set it to 1."),
        ({"stop_strings": ["."]}, '"stop_strings" is an array'),
        ({"num_beams": 0}, 'the.json: expected an integer from 1 to 4096 for "num_beams", found 0'),
        ({"top_k": 2**63}, '"top_k"'),
        ({"top_p": 1.5}, 'a number from 0 to 1 for "top_p"'),
        ({"repetition_penalty": 0}, "a number above 0"),
        ({"do_sample": "yes"}, "true or false"),
        ({"early_stopping": "always"}, 'true, false or "never"'),
        ({"eos_token_id": [2, 24]}, 'a token id from 0 to 23 for "eos_token_id", found 24'),
        ({"bad_words_ids": [[]]}, "one or more token ids"),
        ({"do_sample": True, "temperature": 0}, "a temperature above 0"),
        ({"forced_bos_token_id": 4, "suppress_tokens": [4]}, "ban every token"),
    ]
    cases = [{"settings": s, "model": MODEL, "prompts": [prompt_of([0], 3)]} for s, _ in faults]
    for (_, message), error in zip(faults, search(build, cases), strict=True):
        assert message in error


def test_defaults_and_keys_without_effect_change_nothing(build):
    settings = GenerationConfig().to_dict() | GenerationConfig._get_default_generation_params()
    settings |= {"pad_token_id": -1, "cache_implementation": "static", "output_scores": True}
    assert outcome(build, settings) == outcome(build, {})


def test_keys_in_an_older_model_config(build):
    config = {"model_type": "bart", "d_model": 8, "top_k": None, "typical_p": 0.5}
    config |= {"bos_token_id": 5, "pad_token_id": 1, "force_bos_token_to_be_generated": True}
    config |= BART_LARGE_CNN | {"task_specific_params": {"summarization": {"num_beams": 9}}}
    expected = GenerationConfig.from_dict(config, _from_model_config=True).to_diff_dict()
    del expected["_from_model_config"], expected["transformers_version"]
    assert search(build, [{"config": config}]) == [expected]
