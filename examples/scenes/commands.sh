# koans.csv is simulated, by simulate.py.
lotfit import koans.csv --name koans --inputs pieces
lotfit fit koans --grammar koans.grammar --primitives koans.py --name koans-fit --wait
lotfit plot koans-fit --kind learning --out learning.png
