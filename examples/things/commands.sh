# arguments.csv is simulated, by simulate.py.
lotfit import arguments.csv --name arguments --things animals.csv
lotfit fit arguments --grammar kinds.grammar --name kinds --wait
lotfit predict cow "brown bear" --fit kinds --plot learner.png
lotfit plot kinds --kind sets --out sets.png
lotfit design kinds --sets 4 --targets 5 --out next.csv --plot next.png
