import sqlite3
from contextlib import closing

import pytest

import howsure
from howsure.similarity import CodeSimilarity, SqlSimilarity
from tests.support import vector


@pytest.mark.parametrize("name", ["json", "sql"])
def test_vectors(name):
    inputs, expected = vector(f"similarity_{name}")
    assert howsure.score(list(inputs.values()), similarity=name).confidence == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "a", "b", "expected"),
    [
        ("json", '{"a": true}', '{"a": 1}', 0),
        ("json", '{"a": "1"}', '{"a": 1}', 0),
        ("json", '{"a": []}', '{"a": {}}', 0),
        ("json", 'Here it is: {"a": 1}. Enjoy!', '{"a": 1}', 1),
        ("json", '{"a": 1', '{"a": 1', 0),
        ("json", "[" * 5000 + "1", "[" * 5000 + "1", 0),
        ("sql", "SELECT 'Ann'", "select 'ann'", 1 / 3),
        ("sql", "```sql\nSELECT a -- the name\n```", "select A;", 1),
    ],
    ids=range(8),
)
def test_edge_cases(name, a, b, expected):
    assert howsure.score([a, b], similarity=name).confidence == pytest.approx(expected)


def test_sql_by_its_results():
    with closing(sqlite3.connect(":memory:")) as database:
        similarity = SqlSimilarity(lambda query: database.execute(query).fetchall())
        result = howsure.score(["SELECT 1 + 1", "SELECT 2", "SELECT 3", "SELEC", "SELEC"], similarity=similarity)
    assert result.confidences == [0.25, 0.25, 0, 0, 0]


def test_code_by_its_behaviour():
    def outputs(code):
        names = {}
        exec(code, names)
        return [names["double"](n) for n in range(4)]

    bodies = ["2 * n", "n + n", "n << 1", "n * n", "n / 0", "n / 0"]
    samples = [f"Here:\n```python\ndef double(n):\n    return {body}\n```" for body in bodies]
    assert howsure.score(samples, similarity=CodeSimilarity(outputs)).confidences == [0.4, 0.4, 0.4, 0, 0, 0]
