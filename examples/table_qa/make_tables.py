"""Writes made-up tables, and questions about them: python3 make_tables.py FOLDER"""

import csv
import random
import sys
from collections.abc import Iterator
from pathlib import Path

TOWNS = "Alder Birchby Coldwater Dunmere Eastfold Farrow Glenholt Harwick Ivelet Juniper".split()
REGIONS = ["North", "South", "Coast"]
# The columns of each kind of table: a name, a group and a number.
HEADERS = [("Team", "League", "Points"), ("School", "District", "Pupils"), ("Farm", "Area", "Cows")]

Row = tuple[str, str, int]


def questions(
    header: tuple[str, str, str], rows: list[Row], draw: random.Random
) -> Iterator[tuple[str, object]]:
    """Each with its answer."""
    thing, group, unit = (name.lower() for name in header)
    place = draw.randrange(1, len(rows) - 1)
    name, region, number = rows[place]
    other, _, other_number = rows[place - 1]
    numbers = [row[2] for row in rows]
    in_region = [row[2] for row in rows if row[1] == region]
    bound = sorted(numbers)[2] + 1
    yield f"How many {unit} does {name} have?", number
    yield f"Which {group} is {name} in?", region
    yield f"Which {thing} has the most {unit}?", rows[numbers.index(max(numbers))][0]
    yield f"Which {thing} has the fewest {unit}?", rows[numbers.index(min(numbers))][0]
    yield f"Which {thing} comes after {name}?", rows[place + 1][0]
    yield f"Which {thing} comes before {name}?", other
    yield f"How many {thing}s are in the {region} {group}?", len(in_region)
    yield f"How many {thing}s have more than {bound} {unit}?", sum(x > bound for x in numbers)
    yield f"What is the total of {unit} in the {region} {group}?", sum(in_region)
    yield (
        f"What is the difference in {unit} between {name} and {other}?",
        abs(number - other_number),
    )


def write_split(folder: Path, split: str, tables: int) -> Path:
    """Each split has tables of its own."""
    draw = random.Random(split)
    (folder / "tables").mkdir(parents=True, exist_ok=True)
    lines = ["question\ttable\tanswer"]
    for index in range(tables):
        header = HEADERS[index % len(HEADERS)]
        names = draw.sample(TOWNS, draw.randint(5, 8))
        numbers = draw.sample(range(10, 400, 3), len(names))
        rows = [(name, draw.choice(REGIONS), n) for name, n in zip(names, numbers, strict=True)]
        table = f"tables/{split}-{index}.csv"
        with (folder / table).open("w", newline="") as file:
            csv.writer(file).writerows([header, *rows])
        lines += [f"{text}\t{table}\t{answer}" for text, answer in questions(header, rows, draw)]
    path = folder / f"{split}.tsv"
    path.write_text("\n".join(lines) + "\n")
    return path


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    write_split(Path(sys.argv[1]), "train", 24)
    write_split(Path(sys.argv[1]), "dev", 6)
