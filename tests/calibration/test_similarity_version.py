import json

import pytest

import howsure
from tests.planted import planted_rows


def test_a_calibration_from_an_older_similarity_decides_and_claims_nothing(tmp_path):
    rows, path = planted_rows(200), tmp_path / "calibration.json"
    howsure.fit(rows, path, max_error=0.15, aggregator="platt")
    assert howsure.score(["Lima"] * 12, calibration=path).max_error == 0.15

    saved = json.loads(path.read_text())
    del saved["settings"]["similarity_version"]
    path.write_text(json.dumps(saved))
    with pytest.warns(UserWarning, match="version 1 of the similarity answer.*no new samples.*no guarantee"):
        sure, unsure = howsure.score_many([["Lima"] * 12, ["Lima", "Oslo", "Quito", "Rome"] * 3], calibration=path)
    assert (sure.abstained, sure.calibrated, sure.max_error, unsure.abstained) == (False, True, None, True)
