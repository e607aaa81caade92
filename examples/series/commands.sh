# tones.csv is simulated, by simulate.py.
lotfit import tones.csv --name tones --series heard
lotfit fit tones --grammar series --name tones-plain
lotfit fit tones --grammar tones.grammar --primitives tones.py --name tones-rising --wait
lotfit compare tones-plain tones-rising
lotfit design tones-rising --sets 5 --out next.csv
