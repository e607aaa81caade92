"""Bundle an analysis of simulated data for a paper's readers, and check it as they would."""

from lotfit import Lab

with Lab.connect() as lab:
    data = lab.simulate("example-study", "mixture", participants=20, random_participants=2)
    fit = lab.fit(data.name, "mixture", exclude=["typicality:2"], preset="quick").wait()
    folder = lab.bundle([fit], "bundle")
    print((folder / "methods.md").read_text("utf-8"))
    print(lab.reproduce(folder)[["job", "verdict"]])
