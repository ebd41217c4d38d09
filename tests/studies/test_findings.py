import json

from howsure.studies.findings import findings
from tests.support import ROOT


def shipped():
    return json.loads((ROOT / "studies/small-models-summary.json").read_text())


def finding(summary, opening):
    [found] = [text for text in findings(summary) if text.startswith(opening)]
    return found


def test_a_failure_reads_as_one_and_a_range_covers_only_its_claim():
    assert "does not clearly beat chance on any data set" in finding(shipped(), "SU (")
    assert "on 2 of 5 data sets, at an AUROC of 0.60 to 0.66." in finding(shipped(), "AU (")


def test_ties_and_the_data_kept_apart_are_told():
    assert "tie for first place" in finding(shipped(), "To choose a model")
    assert "kept apart, the best fixed ranking comes last" in finding(shipped(), "To choose a metric for a task on")


def test_a_gain_within_noise_is_no_win():
    summary = shipped()
    summary["selection"]["metric"]["left_out"]["mean"]["fixed"]["gain"]["interval"] = [-0.01, 0.06]
    assert "no rule clearly beats chance" in finding(summary, "To choose a metric for a task on")


def test_every_interval_holds_its_value(planted_study):
    def checked(fields):
        if fields.get("interval"):
            assert fields["interval"][0] <= fields["value"] <= fields["interval"][1]

    for path in (planted_study[0] / "summary.json", ROOT / "studies/small-models-summary.json"):
        json.loads(path.read_text(), object_hook=checked)
