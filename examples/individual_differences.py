"""See that one learner cannot explain simulated people who differ, and fit each their own."""

from lotfit import Lab

with Lab.connect() as lab:
    data = lab.simulate("example-people", "mixture", vary="Start", participants=15)
    pooled = lab.fit(data.name, "mixture", name="example-pooled", preset="quick")
    varied = lab.fit(data.name, "mixture", name="example-varied", preset="quick", vary="Start", draws=100)
    print(*pooled.wait().check()["finding"].dropna(), sep="\n")
    print(varied.wait().population()[["parameter", "term", "mean", "q05", "q95"]])
    varied.plot("participants.pdf", kind="participants")
