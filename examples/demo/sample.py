"""Generates tagged sentences from templates, the same on every run."""

import random
from collections.abc import Iterator

TEMPLATES = [
    "PER joined ORG in LOC last spring .",
    "ORG is opening a second office in LOC .",
    "The train from LOC to LOC was late again .",
    "Yesterday PER told PER about the plan .",
    "PER , who works for ORG , lives near LOC .",
    "Shares of ORG fell after PER resigned .",
    "We spent a rainy week in LOC with PER .",
    "According to PER , ORG will buy ORG next year .",
    "Nobody in LOC had heard of ORG before .",
    "Has PER ever been to LOC ?",
    "A report by ORG praised the schools of LOC .",
    "Please send the contract to PER before Friday .",
    "The meeting was moved to Tuesday morning .",
    "Prices rose a little faster than expected .",
]

# A name is one choice from each of its type's lists. Training never sees every fourth choice of
# the first list.
NAMES = {
    "PER": [
        "Anna,Omar,Mei,Lucas,Priya,Jonas,Sofia,Kwame,Elena,Hiro,Nadia,Tomas,Grace,Ivan,Leila,Pablo",
        "Berg,Haddad,Chen,Silva,Patel,Weber,Rossi,Mensah,Novak,Tanaka,",
    ],
    "ORG": [
        "Bluepeak,Redfern,Oakline,Silverton,Brightwell,Ironwood,Clearwater,Stonebridge",
        "Bank,Motors,Foods,Labs,Airlines,Media Group",
    ],
    "LOC": [
        "Berlin,Lagos,Lima,Oslo,New York,Kyoto,Cairo,Buenos Aires,Toronto,Cape Town,Madrid,Hanoi,"
        "Nairobi,Hong Kong,Vienna,Mumbai,Portugal,Kenya,Sri Lanka,New Zealand"
    ],
}


def name(kind: str, rng: random.Random, unseen: bool) -> list[str]:
    first, *others = (choices.split(",") for choices in NAMES[kind])
    first = [choice for i, choice in enumerate(first) if (i % 4 == 3) == unseen]
    return " ".join(rng.choice(choices) for choices in (first, *others)).split()


def sentences(count: int, seed: int, unseen_share: float) -> Iterator[list[tuple[str, str]]]:
    """Each sentence as (word, IOB2 tag) pairs."""
    rng = random.Random(seed)
    for _ in range(count):
        sentence = []
        for slot in rng.choice(TEMPLATES).split():
            if slot in NAMES:
                first, *rest = name(slot, rng, unseen=rng.random() < unseen_share)
                sentence += [(first, f"B-{slot}"), *((word, f"I-{slot}") for word in rest)]
            else:
                sentence.append((slot, "O"))
        yield sentence
