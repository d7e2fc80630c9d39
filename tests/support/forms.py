"""Made-up pages of forms, in the formats of FUNSD and XFUND."""

import json
import random

from PIL import Image, ImageDraw

QUESTIONS = ["name", "date of birth", "total due", "fax", "signed by"]
ANSWERS = ["ada lovelace", "12 may", "forty", "unbelievably long answer", "none"]
OTHERS = {"header": "order form", "other": "page one"}
WORDS = sorted({w for text in [*QUESTIONS, *ANSWERS, *OTHERS.values()] for w in text.split()})
TAGS = ["O", *(f"{end}-{kind}" for kind in ("ANSWER", "HEADER", "QUESTION") for end in "BI")]


def entity(number, label, text, left, top):
    words = []
    for word in text.split():
        words.append({"text": word, "box": [left, top, left + 5 * len(word), top + 9]})
        left += 5 * len(word) + 4
    box = [*words[0]["box"][:2], *words[-1]["box"][2:]]
    return {"id": number, "label": label, "text": text, "box": box, "words": words, "linking": []}


def link(head, tail):
    for end in (head, tail):
        end["linking"].append([head["id"], tail["id"]])


def page(seed, fields):
    """Each answer lies to the right of its question, and only that tells whose it is."""
    generator = random.Random(seed)
    entities = []
    for row in range(fields):
        top, left = 30 + 22 * row, generator.randrange(5, 40)
        question = entity(2 * row, "question", generator.choice(QUESTIONS), left, top)
        left = question["box"][2] + generator.randrange(5, 70)
        answer = entity(2 * row + 1, "answer", generator.choice(ANSWERS), left, top)
        link(question, answer)
        entities += [question, answer]
    entities += [entity(100 + i, *one, 10 + 150 * i, 8) for i, one in enumerate(OTHERS.items())]
    generator.shuffle(entities)
    return {"size": (320 + seed % 5 * 9, 90 + 22 * fields), "entities": entities}


def pages(count, most_fields=5):
    return [page(seed, 1 + seed * 3 % most_fields) for seed in range(count)]


def picture(sheet):
    image = Image.new("RGB", sheet["size"], (250, 245, 230))
    for one in sheet["entities"]:
        for word in one["words"]:
            shade = 37 * len(word["text"]) % 200
            ImageDraw.Draw(image).rectangle(word["box"], (shade, 60, 200 - shade))
    return image


def write_funsd(folder, sheets):
    for name in ("annotations", "images"):
        (folder / name).mkdir(parents=True)
    for number, sheet in enumerate(sheets):
        text = json.dumps({"form": sheet["entities"]})
        (folder / "annotations" / f"p{number:02}.json").write_text(text)
        picture(sheet).save(folder / "images" / f"p{number:02}.png")
    return folder


def write_xfund(file, sheets):
    """With its images beside it, as its .zip file unpacks."""
    file.parent.mkdir(exist_ok=True)
    documents = []
    for number, sheet in enumerate(sheets):
        name = f"{file.stem.replace('.', '_')}_{number}"
        picture(sheet).save(file.parent / f"{name}.jpg")
        image = {"fname": f"{name}.jpg", "width": sheet["size"][0], "height": sheet["size"][1]}
        documents.append({"id": name, "uid": name, "document": sheet["entities"], "img": image})
    file.write_text(json.dumps({"lang": file.name[:2], "documents": documents}))
    return file


def links_of(sheet):
    return {tuple(pair) for one in sheet["entities"] for pair in one["linking"]}


def tags_of(sheet):
    return [
        "O" if one["label"] == "other" else f"{'I' if place else 'B'}-{one['label'].upper()}"
        for one in sheet["entities"]
        for place in range(len(one["words"]))
    ]
