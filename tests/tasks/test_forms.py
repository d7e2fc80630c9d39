"""Entities and relations on made-up pages."""

import base64
import io
import json
import shutil
import sys
from xml.etree import ElementTree

import pytest
from PIL import Image

from tests.support import forms
from tests.support.layout_models import small_layout_model
from tests.support.layouts import on
from tests.support.runs import sim

RELATIONS = {"task": "relation-extraction"}
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("layout")
    return lambda family: (
        folder / family
        if (folder / family).exists()
        else small_layout_model(folder / family, family)
    )


def with_odd_pages(sheets):
    """A blank page, one with no question or answer, and one with no link."""
    unlinked = forms.page(50, 2)
    for one in unlinked["entities"]:
        one["linking"] = []
    return [{"size": (90, 90), "entities": []}, forms.page(51, 0), unlinked, *sheets]


def found_links(line):
    return {(link["head"], link["tail"]) for link in line["relations"]}


def test_from_words_to_entities_to_links(quadriga, models, tmp_path):
    forms.write_funsd(tmp_path / "training_data", with_odd_pages(forms.pages(24)))
    unseen = [forms.page(seed, 6) for seed in (70, 71)]
    forms.write_funsd(tmp_path / "testing_data", unseen)
    flags = {"model_name_or_path": models("layoutlm"), "data_dir": tmp_path, "max_steps": 120}
    flags |= {"learning_rate": 5e-3, "max_seq_length": 16, "save_strategy": "no"}
    tagger = quadriga("train", task="token-classification", crf=True, **flags)
    assert tagger.results["eval_f1"] == 1
    linker = quadriga("train", **RELATIONS, **flags)
    # A window holds two fields at most, and a page's entities come in any order.
    assert "2 long pages in overlapping windows" in linker.log
    assert linker.results["eval_links_number"] == 12
    assert linker.results["eval_f1"] == 1

    # As an OCR program leaves it: words, and no more.
    words = [word for one in unseen[0]["entities"] for word in one["words"]]
    (tmp_path / "scan.json").write_text(json.dumps({"form": [{"words": words}]}))
    forms.picture(unseen[0]).save(tmp_path / "scan.jpg")
    tagged = quadriga("predict", model_name_or_path=tagger.folder, test_file=tmp_path / "scan.json")
    (line,) = tagged.predictions
    assert line["tags"] == forms.tags_of(unseen[0])
    keys = ("label", "text", "box", "words")
    assert [[one[key] for key in keys] for one in line["entities"]] == [
        [one[key] for key in keys] for one in unseen[0]["entities"]
    ]
    file = tagged.folder / "predictions.jsonl"
    linked = quadriga("predict", model_name_or_path=linker.folder, test_file=file)
    place = {one["id"]: number for number, one in enumerate(unseen[0]["entities"])}
    (line,) = linked.predictions
    assert found_links(line) == {(place[q], place[a]) for q, a in forms.links_of(unseen[0])}
    assert "predict_f1" not in linked.results

    drawing = ElementTree.parse(linked.folder / line["drawing"])
    assert len(drawing.findall(f"{SVG}line")) == 6
    address = drawing.find(f"{SVG}image").get("{http://www.w3.org/1999/xlink}href")
    kind, encoded = address.split(",")
    assert kind == "data:image/jpeg;base64"
    assert Image.open(io.BytesIO(base64.b64decode(encoded))).size == unseen[0]["size"]


def test_every_gold_link_counts(quadriga, models, tmp_path):
    sheet = forms.page(0, 4)
    by_id = {one["id"]: one for one in sheet["entities"]}
    forms.link(by_id[100], by_id[0])  # from the header
    forms.link(by_id[7], by_id[0])  # from an answer
    by_id[3] |= {"text": "", "words": [{"text": " ", "box": by_id[3]["box"]}]}  # left blank
    data = forms.write_xfund(tmp_path / "de.train.json", [sheet])
    flags = {"model_name_or_path": models("bert"), "train_file": data, "test_file": data}
    flags |= RELATIONS | {"max_steps": 1, "max_seq_length": 6, "return_logits": True}
    run = quadriga("train", **flags)
    assert "1 link that ran the other way, turned round; 1 link between other labels" in run.log
    gold = {(0, 1), (2, 3), (4, 5), (6, 7), (0, 7)}
    (line,) = run.predictions
    assert len(line["pairs"]) == 16
    found = found_links(line)
    assert found == {
        (p["head"], p["tail"]) for p in line["pairs"] if p["logits"][1] > p["logits"][0]
    }
    assert found & gold
    assert run.results["predict_links_number"] == 5
    assert run.results["predict_f1"] == 2 * len(found & gold) / (len(found) + 5)
    assert run.results["predict_all_links_f1"] == 2 * len(found & gold) / (len(found) + 6)

    both = quadriga("train", **flags, link_types="question:answer,header:question")
    assert both.results["predict_links_number"] == 6
    assert len(both.predictions[0]["pairs"]) == 20


def test_the_baseline_takes_the_nearest_question_before_an_answer(quadriga, models, tmp_path):
    places = [("question", 10, 10), ("answer", 100, 10), ("question", 125, 10), ("answer", 200, 10)]
    entities = [forms.entity(i, label, "fax", *at) for i, (label, *at) in enumerate(places)]
    forms.link(entities[0], entities[1])
    forms.link(entities[0], entities[3])
    data = forms.write_funsd(tmp_path / "data", [{"size": (300, 50), "entities": entities}])
    flags = {"model_name_or_path": models("bert"), "train_file": data, "validation_file": data}
    assert quadriga("train", **RELATIONS, **flags).results["eval_nearest_f1"] == 0.5


def test_a_script_for_four_gpus_on_one(quadriga, models, tmp_path):
    forms.write_xfund(tmp_path / "xfund/zh.train.json", with_odd_pages(forms.pages(6)))
    forms.write_xfund(tmp_path / "xfund/zh.val.json", with_odd_pages(forms.pages(1)))
    flags = RELATIONS | {"model_name_or_path": models("layoutxlm"), "data_dir": tmp_path / "xfund"}
    flags |= {"lang": "zh", "max_steps": 3, "per_device_train_batch_size": 2, "warmup_ratio": 0.1}
    flags |= {"fp16": True, "do_train": True, "do_eval": True, "logging_steps": 1}
    flags |= {"learning_rate": 1e-3}
    four = quadriga("train", **flags, nproc_per_node=4, env=sim(4))
    assert len(set(four.history("loss"))) == 3

    script = tmp_path / "script.py"  # it gets --local-rank=N, the program, and the rest
    script.write_text("from sys import argv as a; import os; os.execv(a[2], [a[2], a[1], *a[3:]])")
    launcher = [sys.executable, "-m", "torch.distributed.launch", "--standalone"]
    launcher += ["--nproc_per_node=4", script]
    for way in ({"nproc_per_node": 4}, {"before": launcher}):
        one = quadriga("train", **flags, **way, env=sim(1))
        assert one.results["global_batch_size"] == 8
        assert one.history("loss") == pytest.approx(four.history("loss"), 1e-2)
        assert one.results["eval_loss"] == pytest.approx(four.results["eval_loss"], 1e-2)
        assert one.results["eval_samples"] == 4


def test_any_layout_and_a_resume_give_the_same_run(quadriga, models, tmp_path):
    data = forms.write_funsd(tmp_path / "data", with_odd_pages(forms.pages(2)))
    flags = RELATIONS | {"model_name_or_path": models("layoutlmv2"), "train_file": data}
    flags |= {"global_batch_size": 3, "max_steps": 4, "learning_rate": 1e-3, "max_seq_length": 20}
    flags |= {"logging_steps": 1, "save_steps": 3}
    alone = quadriga("train", **flags)
    stopped = tmp_path / "stopped"
    shutil.copytree(alone.folder / "checkpoint-3", stopped / "checkpoint-3")
    resumed = quadriga("train", **flags, output_dir=stopped, micro_batch_tokens=1)
    assert "Resuming from" in resumed.log
    for run in (resumed, *(quadriga("train", **flags, **on(x, 2)) for x in ("pipeline", "lean"))):
        for key in ("loss", "grad_norm"):
            assert run.history(key) == pytest.approx(alone.history(key), 1e-4)

    Image.new("L", (90, 90)).save(data / "images/p00.png")
    assert "training data" in quadriga("train", 2, **flags, output_dir=stopped).log


def test_more_languages(quadriga, models, tmp_path):
    for count, code in enumerate(["zh", "de", "es", "fr"], 1):
        forms.write_xfund(tmp_path / f"{code}.train.json", forms.pages(count))
    flags = {"task": "token-classification", "model_name_or_path": models("layoutlm"), "lang": "zh"}
    flags |= {"data_dir": tmp_path, "num_train_epochs": 1}
    assert quadriga("train", **flags, additional_langs="de+fr").results["train_samples"] == 7
    assert quadriga("train", **flags, additional_langs="all").results["train_samples"] == 10
    assert "there is no" in quadriga("train", 2, **flags, additional_langs="pt").log


def test_a_data_dir_without_forms_is_not_passed_over(quadriga, tagging, tmp_path):
    run = quadriga("train", 2, **tagging, validation_file=tagging["train_file"], data_dir=tmp_path)
    assert f"nothing is read from {tmp_path}" in run.log


def test_text_in_a_drawing_stays_text(quadriga, models, tmp_path):
    text = '</text><script>alert("&")</script>]]>'
    entities = [forms.entity(0, "question", text, 5, 5), forms.entity(1, "answer", "姓\x01", 5, 30)]
    entities.append(forms.entity(2, "<b>", "x", 5, 50))
    forms.link(*entities[:2])
    data = tmp_path / "pages.jsonl"
    data.write_text(2 * (json.dumps({"id": "../<up>", "form": entities}) + "\n"))
    flags = {"model_name_or_path": models("layoutlm"), "train_file": data, "test_file": data}
    run = quadriga("train", **RELATIONS, **flags)
    names = [line["drawing"] for line in run.predictions]
    assert names == ["drawings/0001-____up_.svg", "drawings/0002-____up_.svg"]
    drawing = ElementTree.parse(run.folder / names[0])
    assert [one.text for one in drawing.findall(f"{SVG}text")[:2]] == [text, "姓\ufffd"]
    kinds = {one.tag.removeprefix(SVG) for one in drawing.iter()}
    assert kinds <= {"svg", "title", "marker", "path", "rect", "text", "tspan", "line"}


@pytest.mark.parametrize(
    ("family", "changes", "message"),
    [
        ("layoutlm", {"train_file": None, "lang": "zh"}, "https://github.com/doc-analysis/XFUND"),
        ("layoutlmv2", {}, "p00.json: this model reads the page's image, and there is none"),
        ("layoutlm", {"link_types": "key:value"}, "has no link of the --link_types key:value"),
        ("layoutlm", {"link_types": "question"}, "two labels with a colon"),
        ("layoutlm", {"crf": True}, "--crf is not an option of relation-extraction"),
        ("layoutlm", {"task": "text-classification"}, "cannot do text-classification"),
        ("bert", {"layout_embeddings": True, "lora_r": 2}, "cannot be used with LoRA"),
    ],
)
def test_refusals(quadriga, models, tmp_path, family, changes, message):
    data = forms.write_funsd(tmp_path / "data", forms.pages(1))
    shutil.rmtree(data / "images")
    flags = RELATIONS | {"model_name_or_path": models(family), "train_file": data} | changes
    assert message in quadriga("train", 2, **flags).log
