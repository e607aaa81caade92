"""Import a jsPsych export as it was saved, with a table of participants. Both files are made up."""

from pathlib import Path

from lotfit import Lab

DATA = Path(__file__).with_name("data")
OPTIONS = {"where": {"task": "judge"}, "yes": "j", "no": "f", "attributes": DATA / "prolific.csv"}

with Lab.connect() as lab:
    trial_run = lab.import_data(DATA / "jspsych.json", "example-raw", dry_run=True, **OPTIONS)
    print(trial_run.roles, trial_run.rows, sep="\n")
    print(lab.import_data(DATA / "jspsych.json", "example-raw", **OPTIONS))
