import sqlite3
from contextlib import closing

import pytest

import howsure
from howsure.grading import JudgeGrader, SqlGrader
from howsure.pipeline.labels import labelled_rows

LONG_ALIASES = ["tokyo", "economy of tokyo", "edo city", *(f"tokio {n}" for n in range(9))]
SUMMARY = "Ann calls the hotel to move her booking to Friday, and the clerk agrees to do it at no charge."


def grade(samples, gold, grader=None, **fields):
    [item] = labelled_rows([{"samples": samples, "answers": gold, **fields}], {"grader": grader})
    return item.labels


@pytest.mark.parametrize(
    ("fields", "gold", "right", "wrong"),
    [
        ({"choices": ["Lyon", "Paris"]}, ["B"], ["(B)", "It is Paris."], ["A", "Paris or Lyon"]),
        ({"choices": ["Lyon", "Paris"]}, ["Paris"], ["B"], ["A"]),
        ({"question": "How many?"}, ["1250"], ["$1,250.00", "There are 1,250."], ["125", "1250 * 2 = 2500\nSo 2500."]),
        ({"question": "Find x."}, ["\\frac{1}{2}"], ["\\boxed{0.5}", "x = 1/2"], ["\\boxed{2}"]),
        ({"question": "Find x."}, ["2\\sqrt2"], ["\\boxed{2 \\sqrt{2}}"], ["\\boxed{2}"]),
        ({"question": "How many?"}, ["6 * 3 = 18\n#### 18"], ["Answer: 18"], ["Answer: 6"]),
        (
            {"question": "Who wrote Middlemarch?"},
            ["George Eliot", "Mary Ann Evans"],
            ["It was Eliot.", "mary ann evans", "George Elliot"],
            ["George Orwell", "Not George Eliot.", "I don't know.", ""],
        ),
        ({"choices": ["1", "2", "3"]}, ["2"], ["2", "B"], ["3"]),
        (
            {"question": "Where?"},
            ["North Korea", "Australia", "Nigeria"],
            ["In North Korea."],
            ["South Korea", "Austria", "Niger"],
        ),
        ({"question": "Who?"}, ["Henry VIII", "Lyndon Johnson"], ["Johnson"], ["Henry VII", "Andrew Johnson"]),
        ({"question": "Is there a longer one?"}, ["no"], ["No."], ["Yes, there is no shorter one."]),
        ({"question": "Who?"}, ["Bhimrao Ramji Ambedkar"], ["B. R. Ambedkar"], ["Bhimrao Patel"]),
        ({"question": "When?"}, ["1 August 1965"], ["It was banned in 1965."], ["1 August 1966", "3 May 1965"]),
        ({"question": "Which lake is deepest?"}, ["Lake Baikal"], ["Baikal"], ["Lake Tahoe"]),
        ({"question": "Which is older, Oxford or Yale?"}, ["Oxford"], ["Oxford is."], ["Yale is older than Oxford."]),
        ({"question": "Is ice light?"}, ["yes"], ["Yes, it floats.", "True"], ["No."]),
        ({"question": "Which city?"}, LONG_ALIASES, ["Tokyo, Japan"], ["A city with a large economy."]),
        ({"question": "Who is Gadget's enemy?"}, ["Claw", "Gadget"], ["Dr Claw"], ["Gadget's enemy is Bob."]),
        (
            {"question": "Summarize it."},
            [SUMMARY],
            ["The hotel clerk agrees to move her booking to Friday."],
            ["Ann swims."],
        ),
    ],
)
def test_the_default_grader(fields, gold, right, wrong):
    assert grade(right + wrong, gold, **fields) == [True] * len(right) + [False] * len(wrong)


def test_graders_by_name_or_function():
    assert grade(["a b c d", "a x y z"], ["a b c e"], "ROUGE-L") == [True, False]
    assert grade(["a x y z"], ["a b c e"], "rougeL:0.2") == [True]
    assert grade(["The Paris.", "Paris, France"], ["paris"], "exact") == [True, False]
    assert grade(["$1,250.00", "1250 days"], ["1250 dollars"], "exact") == [True, False]
    assert grade(["That leaves 7 apples."], ["7"], "number", question="What now?") == [True]
    assert grade(["ab", "ba", None], ["a"], lambda reply, gold: reply.startswith(gold[0])) == [True, False, None]


def test_a_judge_is_asked_once_for_each_distinct_reply():
    asked = []

    def judge(prompt, temperature):
        asked.append(temperature)
        return {"NYC": "Yes.", "LA": "No, it differs."}.get(
            prompt.split("Proposed answer: ")[1].split()[0], "Perhaps so"
        )

    assert grade(["NYC", "LA", "NYC", "Gotham"], ["New York"], JudgeGrader(judge)) == [True, False, True, None]
    assert asked == [0, 0, 0]


@pytest.fixture
def database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "pets.sqlite")) as connection, connection:
        connection.executescript("CREATE TABLE pets (name, age); INSERT INTO pets VALUES ('Rex', 3), ('Tom', 1.0)")
    return tmp_path / "pets.sqlite"


def test_sql_is_graded_by_its_rows(database):
    replies = ["```sql\nselect age, name from pets order by age;\n```", "SELECT name FROM pets", "SELEC"]
    assert grade(replies, ["SELECT name, age FROM pets"], SqlGrader(database)) == [True, False, False]
    by_folder = SqlGrader(database.parent)
    assert grade(replies[1:2], ["SELECT name FROM pets ORDER BY age"], by_folder, db_id="pets") == [False]
    assert grade(replies[1:2], ["SELECT broken"], by_folder, db_id="pets") == [None]
    with pytest.raises(howsure.InputError, match="no database for the db_id"):
        grade(replies, ["SELECT 1"], by_folder, db_id="../pets")
    with pytest.raises(howsure.InputError, match="--database"):
        grade(replies, ["SELECT 1"])


def test_sql_cannot_write_or_run_for_ever(database):
    before, other = database.read_bytes(), database.with_name("other.sqlite")
    endless = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT "
    replies = ["DELETE FROM pets", f"ATTACH '{other}' AS o", f"VACUUM INTO '{other}'", "SELECT zeroblob(900000000)"]
    replies += [f"{endless} count(*) FROM n", f"{endless} x FROM n"]
    assert grade(replies, ["SELECT 1 WHERE 0"], SqlGrader(database, seconds=0.1)) == [False] * 6
    assert (database.read_bytes(), other.exists()) == (before, False)


def test_a_judges_verdicts_are_stored_and_counted(tmp_path):
    rows = [{"samples": ["Lima", "Oslo"], "answers": ["Lima"]}]
    judge = JudgeGrader(lambda prompt: "No" if "Oslo" in prompt else "Yes", store=tmp_path / "verdicts.sqlite")
    for _ in range(2):
        assert [item.labels for item in labelled_rows(rows, {"grader": judge})] == [[True, False]]
        assert judge.spent.requests == 2
