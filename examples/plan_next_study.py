"""From a simulated pilot, choose the next experiment's stimuli and its number of participants."""

from lotfit import Lab

with Lab.connect() as lab:
    lab.simulate("example-pilot", "mixture", vary="Start", participants=30)
    fit = lab.fit("example-pilot", "mixture", preset="quick").wait()
    design = lab.design(fit, sets=10, targets=15, out="design.csv")
    power = lab.power(fit, [50, 100, 200], effect={"math": 0.1}, design=design).wait()
    print(power.table())
    power.plot("power.pdf")
