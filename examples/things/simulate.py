"""Simulate arguments.csv, as a paper would print it: the share of people who extend a property."""

from pathlib import Path

import pandas as pd

from lotfit import Lab

HERE = Path(__file__).parent
PREMISES = ["horse", "fox", "horse, cow", "hen, pig", "seal, fox", "deer, brown bear", "mouse, owl, hen"]

lab = Lab.connect()
animals = pd.read_csv(HERE / "animals.csv")
asked = pd.DataFrame({"examples": PREMISES}).merge(animals["name"].rename("target"), how="cross")
lab.import_data(asked.assign(yes=20, total=40), "asked-animals", things=animals)
lab.simulate("simulated-animals", HERE / "kinds.grammar", weights={"by_diet": 4}, like="asked-animals")
query = """
    SELECT (SELECT string_agg(name, ', ' ORDER BY number) FROM things
            WHERE dataset = cells.dataset AND number = ANY (examples)) AS examples,
        name AS target, round(yes::numeric / total, 3) AS proportion, total AS n
    FROM cells JOIN things ON (things.dataset, number) = (cells.dataset, target)
    WHERE cells.dataset = 'simulated-animals' ORDER BY 1, number
"""
lab.sql(query).to_csv(HERE / "arguments.csv", index=False)
