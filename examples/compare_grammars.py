"""Ask which of two grammars better predicts held-out example sets, in simulated data."""

from lotfit import Lab

with Lab.connect() as lab:
    data = lab.simulate(
        "example-evens", weights={"math": 2, "even": 12, "multiples_of_11": 6}, participants=30
    )
    fits = [lab.fit(data.name, grammar, preset="quick") for grammar in ("mixture", "independent")]
    comparison = lab.compare(fits, folds=3).wait()
    print(comparison.table())
    comparison.plot("comparison.svg")
