import json

import pytest

import howsure
from tests.support import command, read_rows, write_rows

INVOICES = [
    '{"total": 30, "items": [{"sku": "A", "qty": 1}, {"sku": "B", "qty": 2}]}',
    '{"total": 30.0, "items": [{"sku": "B", "qty": 2}, {"sku": "A", "qty": 1}]}',
    '{"total": 30, "items": [{"sku": "B", "qty": 5}, {"sku": "A", "qty": 1}]}',
    "I cannot read this invoice.",
]


def shares(samples, **options):
    return [each.share for each in howsure.score(samples, **options).alternatives]


def test_each_field_gets_a_confidence_whatever_the_order_of_a_list():
    result = howsure.score(INVOICES)
    assert result.best in (0, 1)
    doubted = f"items[{1 - result.best}].qty"
    assert result.fields.pop(doubted) == pytest.approx(1 / 3)
    assert list(result.fields.values()) == pytest.approx([2 / 3] * 4)


def test_each_argument_gets_a_confidence():
    calls = [json.dumps({"name": "refund", "arguments": {"order": 7, "amount": n}}) for n in (20, 20, 2000)]
    assert howsure.score(calls).fields == {"refund[0].order": 1, "refund[0].amount": 0.5}


def test_prose_has_no_fields():
    assert "fields" not in howsure.score(["Lima", "Lima"])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [0.5, 0.25]),
        ({"fields": ["total"]}, [0.75]),
        ({"fields": "items[].sku"}, [0.75]),
        ({"fields": ["items"]}, [0.5, 0.25]),
        ({"fields": ["no_such_field"]}, [0.5, 0.25]),
        ({"ordered": ["items"]}, [0.25] * 3),
        ({"fields": ["sku"], "ordered": ["items"]}, [0.5, 0.25]),
    ],
)
def test_users_name_what_counts(options, expected):
    assert shares(INVOICES, **options) == expected


def test_naming_overrides_the_defaults():
    assert (
        shares(['{"n": 1, "reason": "too late"}', '{"n": 1, "reason": "wrong size"}'], fields=["reason"]) == [0.5] * 2
    )
    assert shares(['{"n": [1, 2]}', '{"n": [2, 1]}'], ordered=[]) == [1]


@pytest.mark.parametrize("options", [{"fields": []}, {"fields": [1]}, {"ordered": True}])
def test_bad_names_are_refused(options):
    with pytest.raises(howsure.InputError, match="field"):
        howsure.score(INVOICES, **options)


def test_rows_and_calibrations_remember_the_fields(tmp_path):
    rows = [
        {
            "question": f"Invoice {n}?",
            "samples": [json.dumps({"total": at * (n % 2), "ref": at}) for at in range(3)],
            "correct": [n % 2 == 0] * 3,
        }
        for n in range(40)
    ]
    write_rows(tmp_path / "in.jsonl", rows)
    assert command("score", "in.jsonl", "-o", "out.jsonl", "--fields", "total,tax", cwd=tmp_path).returncode == 0
    scored = read_rows(tmp_path / "out.jsonl")
    assert howsure.score_many(scored)[0].confidence == scored[0]["confidence"] > 0.9
    calibration = howsure.fit(scored, aggregator="platt")
    assert howsure.score(rows[0]["samples"], calibration=calibration).confidence > 0.8
    with pytest.raises(howsure.InputError, match="brings its own"):
        howsure.score(INVOICES, calibration=calibration, fields=["ref"])
