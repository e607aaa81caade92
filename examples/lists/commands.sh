# typed.csv is simulated, by simulate.py.
lotfit import typed.csv --name typed --inputs items
lotfit fit typed --grammar lists --name typed-lists --wait
lotfit predict new.csv --inputs items --grammar halving.grammar --primitives halving.py --top 3
