"""Check that known weights can be recovered from a simulated experiment of 20 identical people."""

from lotfit import Lab

with Lab.connect() as lab:
    recovery = lab.recover("mixture", participants=20, replicates=10, preset="quick", name="example-recovery")
    print(recovery.wait().table())
    recovery.plot("recovery.pdf")
