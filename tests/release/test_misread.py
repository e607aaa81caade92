"""Datasets that the release read as today's lotfit would not."""

import pandas as pd
import pytest

from lotfit import InputError
from lotfit.queueing.imports import save_dataset
from lotfit.reading.responses import read_responses
from tests.support.fits import trials

SHORT = {"chains": 2, "draws": 20, "warmup": 20}


def store_as_released(lab, frame, path, name):
    """The release kept every row, and every accent as it was written."""
    frame.to_csv(path, index=False)
    reading = read_responses(path, verbatim=True)
    assert len(reading.table.rows) == len(frame)
    save_dataset(lab._session, name, reading.table, {"files": reading.sources, "columns": {}})


def with_previews():
    frame = trials(6)
    is_preview = frame["participant"] == frame["participant"][0]
    return frame.assign(ResponseId="R", Status=is_preview.map({True: "Survey Preview", False: "IP Address"}))


def test_a_repeated_import_reads_afresh_and_the_old_dataset_keeps_its_fits(idle_lab, tmp_path, caplog):
    store_as_released(idle_lab, with_previews(), path := tmp_path / "data.csv", "data")
    old = idle_lab.fit("data", "mixture")
    idle_lab.simulate("copy", "mixture", like="data", random_participants=2)
    assert idle_lab.import_data(path, "data").participants == 5 and "now named 'data@v1'" in caplog.text
    idle_lab.import_data(path, "data")
    assert idle_lab.datasets().query("dataset != 'copy'")[
        ["dataset", "participants"]
    ].to_numpy().tolist() == [
        ["data@v1", 6],
        ["data", 5],
    ]
    assert idle_lab.get_fit(old.name).dataset == "data@v1" and idle_lab.fit("data", "mixture") != old
    assert idle_lab.simulate("copy", "mixture", like="data", random_participants=2).participants == 5


def test_a_repeated_import_of_an_ambiguous_file_is_refused(idle_lab, tmp_path):
    frame = trials(6)
    frame["key_resp.keys"] = frame["response"].sample(frac=1, random_state=0).to_numpy()
    frame.to_csv(path := tmp_path / "data.csv", index=False)
    reading = read_responses(path, columns={"response": "response"})
    save_dataset(idle_lab._session, "data", reading.table, {"files": reading.sources, "columns": {}})
    with pytest.raises(InputError, match="could each be the response"):
        idle_lab.import_data(path, "data")
    assert idle_lab.datasets()["dataset"].tolist() == ["data"]


@pytest.mark.parametrize("keep_ids", [False, True])
def test_it_is_bundled_and_reproduced_as_it_was_fitted(lab, tmp_path, keep_ids):
    frame = with_previews().astype({"participant": str})
    people = frame["participant"].unique()
    frame = frame.replace({"participant": {people[1]: "Zoe\u0301", people[2]: "Zo\u00e9"}})
    frame["site"] = frame["participant"].map({people[3]: "CONSENT_REVOKED"}).fillna("Que\u0301bec")
    frame = frame.assign(
        trial_type="html-keyboard-response", trial_index=frame.groupby("participant").cumcount()
    )
    restarted = pd.concat([frame, frame[frame["participant"] == people[4]]])
    name = f"misread {keep_ids}"
    store_as_released(lab, restarted, tmp_path / "data.csv", name)
    fit = lab.fit(name, "mixture", exclude=["keep:site=Que\u0301bec"], **SHORT).wait(300)
    folder = lab.bundle(fit, tmp_path / "bundle", keep_ids=keep_ids, keep_attributes=True)
    (rerun,) = lab.reproduce(folder).itertuples()
    stored = lab.datasets().set_index("dataset").loc[lab.get_fit(rerun.rerun_as).dataset]
    assert (rerun.verdict, stored["participants"], stored["responses"]) == ("exact", 6, len(restarted))
