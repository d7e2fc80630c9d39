"""The token-classification task, through the command."""

import json
import shutil

import pytest
import torch
from seqeval.metrics import classification_report
from transformers import AutoTokenizer

from tests.support.reference import Reference, add_random_crf
from tests.support.samples import LABELS, sentences, small_model, write_conll

ROWS = sentences(60, seed=2)


def as_iob1(tags):
    before = ["O", *tags]
    return [
        "I" + tag[1:] if tag[0] == "B" and before[i][1:] != tag[1:] else tag
        for i, tag in enumerate(tags)
    ]


def as_bioes(tags):
    after = [*tags[1:], "O"]
    last = {"B": "S", "I": "E", "O": "O"}
    return [t if n[0] == "I" else last[t[0]] + t[1:] for t, n in zip(tags, after, strict=True)]


def as_iob2(tags):
    """Well-formed IOB2 for the spans that any sequence is scored as."""
    before = ["O", *tags]
    opens = [
        t[0] in "BS" or b[0] in "ES" or b[1:] != t[1:] for b, t in zip(before, tags, strict=False)
    ]
    return [t if t == "O" else "IB"[o] + t[1:] for t, o in zip(tags, opens, strict=True)]


SCHEMES = {"iob2": list, "iob1": as_iob1, "bioes": as_bioes}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_schemes_are_learnt_and_scored_as_seqeval_does(quadriga, tagging, tmp_path, scheme):
    rows = [(words, SCHEMES[scheme](tags)) for words, tags in ROWS]
    data = write_conll(tmp_path / "data.conll", rows)
    flags = tagging | {"train_file": data, "test_file": data, "crf": True, "learning_rate": 1e-2}
    run = quadriga("train", **flags | {"num_train_epochs": 4})
    assert f"({scheme})" in run.log
    predicted = [line["tags"] for line in run.predictions]
    report = classification_report([tags for _, tags in rows], predicted, output_dict=True)
    for prefix, name in [("", "micro avg"), ("PER_", "PER"), ("LOC_", "LOC")]:
        for ours, theirs in [("precision", "precision"), ("recall", "recall"), ("f1", "f1-score")]:
            assert run.results[f"predict_{prefix}{ours}"] == pytest.approx(report[name][theirs])
    assert run.results["predict_f1"] > 0.7


@pytest.mark.parametrize("scheme", SCHEMES)
def test_an_untrained_crf_gives_only_legal_tags(quadriga, tagging, tmp_path, scheme):
    spell = SCHEMES[scheme]
    data = write_conll(tmp_path / "data.conll", [(words, spell(tags)) for words, tags in ROWS])
    flags = tagging | {"train_file": data, "test_file": data, "learning_rate": 0, "max_steps": 1}
    for crf in (True, False):
        predicted = [line["tags"] for line in quadriga("train", **flags, crf=crf).predictions]
        assert all(spell(as_iob2(tags)) == tags for tags in predicted) == crf


def test_decoding_equals_pytorch_crf_and_f1_is_given_without_it(quadriga, tmp_path):
    model = small_model(tmp_path / "m", labels=LABELS)
    add_random_crf(model, len(LABELS))
    flags = {"model_name_or_path": model, "tag_scheme": "plain"}  # so that every move is legal
    flags |= {"test_file": write_conll(tmp_path / "data.conll", ROWS)}
    run = quadriga("predict", **flags, crf=True)
    reference = Reference(model, crf=True)
    paths = [reference.crf.decode(logits[None])[0] for logits in reference.logits(ROWS)]
    assert [line["tags"] for line in run.predictions] == [[LABELS[i] for i in p] for p in paths]

    without = quadriga("predict", **flags, crf=False)
    assert "Not used from the checkpoint: crf." in without.log
    assert run.results["predict_f1_without_crf"] == without.results["predict_f1"]
    assert run.results["predict_f1"] != without.results["predict_f1"]
    assert "transformers" in run.log


def test_plain_tags_are_scored_by_word(quadriga, tagging, tmp_path):
    rows = [(words, ["NOUN" if t != "O" else "OTHER" for t in tags]) for words, tags in ROWS]
    data = write_conll(tmp_path / "data.conll", rows)
    run = quadriga("train", **tagging | {"train_file": data}, validation_file=data)
    assert run.results["eval_NOUN_number"] == sum(tags.count("NOUN") for _, tags in rows)
    assert run.results["eval_f1"] == pytest.approx(run.results["eval_accuracy"])


@pytest.mark.parametrize("crf", [False, True])
def test_the_only_entity_lies_past_the_limit(quadriga, tagging, tmp_path, crf):
    row = (["the"] * 18 + ["Lyon", "."], ["O"] * 18 + ["B-LOC", "O"])
    data = write_conll(tmp_path / "data.conll", [row])
    flags = tagging | {"train_file": data, "max_seq_length": 12, "max_steps": 60, "crf": crf}
    model = quadriga("train", **flags | {"learning_rate": 1e-2}).folder
    run = quadriga("predict", model_name_or_path=model, test_file=data)
    assert "overlapping windows" in run.log  # the model remembers its length
    assert run.predictions == [{"tokens": row[0], "tags": row[1]}]


def test_a_word_gets_the_logits_of_its_window(quadriga, tmp_path):
    model = small_model(tmp_path / "m", labels=LABELS)
    words = ["the", "a", "went", "saw", "to", "in"]
    data = write_conll(tmp_path / "data.conll", [(words, ["O"] * 6)])
    flags = {"max_seq_length": 6, "stride": 2, "return_logits": True}
    found = quadriga("predict", model_name_or_path=model, test_file=data, **flags).predictions
    first, second = Reference(model).logits([(words[:4], None), (words[2:], None)])
    expected = torch.cat([first[:3], second[1:]])
    torch.testing.assert_close(torch.tensor(found[0]["logits"]), expected, rtol=1e-4, atol=1e-5)


def test_a_whole_document_trains_in_parts_and_is_scored_whole(quadriga, tagging, tmp_path):
    rows = sentences(500, seed=4)
    document = tuple([item for row in rows for item in row[side]] for side in (0, 1))
    data = write_conll(tmp_path / "data.conll", [document])
    run = quadriga("train", **tagging | {"train_file": data}, test_file=data, crf=True)
    assert "will train in parts" in run.log
    assert run.results["train_samples"] > 1
    assert [len(line["tags"]) for line in run.predictions] == [len(document[0])]


def test_json_lines_give_the_result_of_columns(quadriga, tagging, tmp_path):
    expected = quadriga("train", **tagging, labels=",".join(LABELS))
    data = tmp_path / "data.jsonl"
    records = [{"tokens": w, "ner_tags": [LABELS.index(t) for t in ts]} for w, ts in sentences(20)]
    data.write_text("".join(json.dumps(record) + "\n" for record in records))
    run = quadriga("train", **tagging | {"train_file": data}, labels=",".join(LABELS))
    assert run.history("loss") == expected.history("loss")
    # The model remembers what the numbers mean.
    scored = quadriga("evaluate", model_name_or_path=run.folder, validation_file=data)
    assert scored.results["eval_samples"] == 20


@pytest.mark.parametrize("devices", ["cpu", "cpu,cpu,cpu"])
def test_plain_text_keeps_its_lines_and_odd_words(quadriga, tagging, tmp_path, devices):
    model = quadriga("train", **tagging, crf=True).folder
    text = tmp_path / "text.txt"
    text.write_text("Ada went to Lyon, twice.\n\nA \u200b gap and [SEP] too\n")
    run = quadriga("predict", model_name_or_path=model, test_file=text, devices=devices)
    assert run.predictions[0]["tokens"] == ["Ada", "went", "to", "Lyon", ",", "twice", "."]
    assert run.predictions[1] == {"tokens": [], "tags": []}
    assert "\u200b" in run.predictions[2]["tokens"]
    assert [len(line["tags"]) for line in run.predictions] == [
        len(line["tokens"]) for line in run.predictions
    ]
    assert "predict_f1" not in run.results


@pytest.mark.parametrize("crf", [False, True])
def test_a_tag_seen_only_in_evaluation_counts_against_the_score(quadriga, tagging, tmp_path, crf):
    data = write_conll(tmp_path / "dev.conll", [*ROWS[:5], (["Ada", "Acme"], ["B-PER", "B-ORG"])])
    run = quadriga("train", **tagging, validation_file=data, crf=crf)
    assert '"B-ORG"' in run.log
    assert (run.results["eval_ORG_number"], run.results["eval_ORG_recall"]) == (1, 0)
    assert run.results["eval_loss"] > 0


def test_a_trained_head_is_kept_with_its_own_order_of_labels(quadriga, tagging, tmp_path):
    order = [*reversed(LABELS), "B-ORG"]
    model = small_model(tmp_path / "m", labels=order)
    run = quadriga("train", **tagging | {"model_name_or_path": model})
    assert list(run.json("config.json")["id2label"].values()) == order
    assert "New weights" not in run.log


def test_a_head_for_other_labels_needs_leave_to_go(quadriga, tagging, tmp_path):
    flags = tagging | {"model_name_or_path": small_model(tmp_path / "m", labels=list("ABCDE"))}
    assert "--ignore_mismatched_sizes" in quadriga("train", 2, **flags).log
    run = quadriga("train", **flags, ignore_mismatched_sizes=True)
    assert "New weights: classifier.weight" in run.log
    assert list(run.json("config.json")["id2label"].values()) == LABELS


def test_leave_to_replace_a_head_is_taken_when_labels_differ(quadriga, tagging, tmp_path):
    flags = tagging | {"model_name_or_path": small_model(tmp_path / "m", labels=[*LABELS, "B-X"])}
    run = quadriga("train", **flags, ignore_mismatched_sizes=True)
    assert list(run.json("config.json")["id2label"].values()) == LABELS


def test_the_column_of_tags_is_remembered(quadriga, tagging, tmp_path):
    records = [{"tokens": w, "ner_tags": ["O"] * len(w), "fine": tags} for w, tags in ROWS]
    for name in ("data.json", "data.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(record) + "\n" for record in records))
    flags = tagging | {"train_file": tmp_path / "data.json"}
    first = quadriga("train", **flags, label_column_name="fine").folder
    second = quadriga("train", **flags | {"model_name_or_path": first}).folder
    scored = {"validation_file": tmp_path / "data.jsonl", "text_column_name": "tokens"}
    run = quadriga("evaluate", model_name_or_path=second, **scored)
    assert run.results["eval_LOC_number"] == sum(tags.count("B-LOC") for _, tags in ROWS)


def test_another_spelling_of_o_is_not_scored_as_a_class(quadriga, tagging, tmp_path):
    rows = [(words, ["_" if tag == "O" else tag for tag in tags]) for words, tags in ROWS]
    data = write_conll(tmp_path / "data.conll", rows)
    assert '"_" stands where O should' in quadriga("train", 2, **tagging | {"train_file": data}).log


def test_a_file_without_entities_is_still_scored_by_span(quadriga, tmp_path):
    data = write_conll(tmp_path / "data.conll", [(["the", "a"], ["O", "O"])])
    model = small_model(tmp_path / "m", labels=LABELS)
    assert (
        "eval_PER_f1"
        in quadriga("evaluate", model_name_or_path=model, validation_file=data).results
    )


def test_a_tokenizer_from_elsewhere_is_exported_as_it_ran(quadriga, tagging, tmp_path):
    """Beside a BERT config and with no class named, this cased tokenizer would lower-case."""
    (tmp_path / "tokenizer").mkdir()
    shutil.copy(tagging["model_name_or_path"] / "tokenizer.json", tmp_path / "tokenizer")
    data = tagging["train_file"]
    run = quadriga("train", **tagging, tokenizer_name=tmp_path / "tokenizer", validation_file=data)
    again = quadriga("evaluate", model_name_or_path=run.folder, validation_file=data)
    assert again.results["eval_loss"] == run.results["eval_loss"]
    assert AutoTokenizer.from_pretrained(run.folder).tokenize("New Zealand") == ["New", "Zealand"]
