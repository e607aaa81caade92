"""Write two classic designs, without responses: Shepard's six types, and the 5-4 task.

The categories are those of Shepard, Hovland and Jenkins (1961), and of Medin and Schaffer (1978).
"""

import random
from pathlib import Path

import pandas as pd

HERE = Path(__file__).parent
VALUES = {
    "shape": ("square", "triangle"),
    "color": ("black", "white"),
    "size": ("large", "small"),
    "count": ("one", "two"),
}
# The members of each type, by their shape, color and size.
TYPES = {
    "I": "000 001 010 011",
    "II": "000 001 110 111",
    "III": "000 001 010 101",
    "IV": "000 001 010 100",
    "V": "000 001 010 111",
    "VI": "000 011 101 110",
}
FIVE_FOUR = {
    "A": "1110 1010 1011 1101 0111",
    "B": "1100 0110 0001 0000",
    "T": "1001 1000 1111 0010 0101 0011 0100",
}
rng = random.Random(0)


def described(code):
    return {name: values[int(bit)] for (name, values), bit in zip(VALUES.items(), code, strict=False)}


def shuffled(things):
    return rng.sample(list(things), len(things))


objects = [f"{number:03b}" for number in range(8)]
rows = [
    {"sequence": f"{name}-{order}", "type": name, **described(code), "label": int(code in members.split())}
    for name, members in TYPES.items()
    for order in range(1, 5)
    for _ in range(6)
    for code in shuffled(objects)
]
pd.DataFrame(rows).to_csv(HERE / "shepard.csv", index=False)

items = {f"{kind}{at}": code for kind, codes in FIVE_FOUR.items() for at, code in enumerate(codes.split(), 1)}
trained = [item for item in items if not item.startswith("T")]
training = [
    {"trial": trial, "item": item, **described(items[item]), "label": int(item[0] == "A"), "asked": "no"}
    for trial, item in enumerate((item for _ in range(4) for item in shuffled(trained)), 1)
]
# Without labels, these teach the learner nothing.
transfer = [
    {"trial": trial, "item": item, **described(code), "label": "", "asked": "yes"}
    for trial, (item, code) in enumerate(items.items(), len(training) + 1)
]
pd.DataFrame(training + transfer).to_csv(HERE / "five_four.csv", index=False)
