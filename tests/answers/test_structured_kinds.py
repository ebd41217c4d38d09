import json
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import howsure


def agreement(a, b, question="What is the result?", **options):
    return howsure.score([a, b], question=question, **options).confidence


def fenced(language, code):
    return f"```{language}\n{code}\n```"


def call(tool, **arguments):
    return json.dumps({"name": tool, "arguments": arguments})


LOOP = (
    "def evens(xs):\n    out = []\n    for x in xs:\n        if x % 2 == 0:\n            out.append(x)\n    return out"
)
WEATHER = call("weather", city="Lima", days=3)

# A reply, another that says the same, and one that does not.
CASES = {
    "reasoning": (
        '{"reasoning": "It covers the main points.", "score": 5, "confidence": 0.9}',
        '{"score": 5, "reasoning": "Nothing is missing.", "confidence": 0.8}',
        '{"reasoning": "It covers the main points.", "score": 2, "confidence": 0.9}',
    ),
    "a reason that is a label": (
        '{"id": 1, "reason": "late"}',
        '{"id": 1, "reason": "Late"}',
        '{"id": 1, "reason": "lost"}',
    ),
    "one field of many": (
        json.dumps(dict.fromkeys("abcdefghijkl", 1)),
        "Here it is:\n" + fenced("json", json.dumps(dict.fromkeys("lkjihgfedcba", 1.0))) + "\nAnything else?",
        json.dumps(dict.fromkeys("abcdefghijkl", 1) | {"l": 2}),
    ),
    "line items": (
        '{"items": [{"sku": "A", "qty": 1}, {"sku": "B", "qty": 2}]}',
        '{"items": [{"sku": "B", "qty": 2}, {"sku": "A", "qty": 1}]}',
        '{"items": [{"sku": "A", "qty": 2}, {"sku": "B", "qty": 1}]}',
    ),
    "repeated items": ('["a", "a", "b"]', '["b", "a", "a"]', '["a", "b", "b"]'),
    "coordinates": ('{"at": [48.1, 11.5]}', '{"at": [48.10, 11.50]}', '{"at": [11.5, 48.1]}'),
    "steps": ('{"steps": ["mix", "bake"]}', '{"steps": ["Mix", "Bake"]}', '{"steps": ["bake", "mix"]}'),
    "null": ('{"a": 1, "b": null}', '{"a": 1}', '{"a": 1, "b": 0}'),
    "slips": ('{"a": "x", "ok": true}', "{'a': 'x', // the name\n 'ok': True,}", "{'a': 'x', 'ok': False}"),
    "latex": ('{"reasoning": "So \\(x = 4\\).\nDone.", "x": 4}', '{"x": 4}', '{"x": 5}'),
    "dates": ('{"date": "2021-03-03"}', '{"date": "3 March 2021"}', '{"date": "2021-05-03"}'),
    "totals": ('{"total": 1299.0}', '{"total": "1,299.00"}', '{"total": 1229.0}'),
    "vendors": ('{"vendor": "Acme Inc."}', '{"vendor": "Acme Inc"}', '{"vendor": "Apex Inc."}'),
    "accounts": (
        '{"iban": "DE89 3704 0044 0532 0130 00"}',
        '{"iban": "DE89370400440532013000"}',
        '{"iban": "DE89 3704 0044 0532 0180 00"}',
    ),
    "operators": ('{"op": ">=", "n": 1}', '{"n": 1, "op": ">="}', '{"op": "<=", "n": 1}'),
    "languages": ('{"language": "C++"}', '{"language": "c++"}', '{"language": "C#"}'),
    "paths": ('{"path": "/tmp/a"}', '{"path":"/tmp/a"}', '{"path": "tmp/a"}'),
    "versions": ('{"version": "3.10"}', '{"version":"3.10"}', '{"version": "3.1"}'),
    "postcodes": ('{"zip": "01234"}', '{"zip":"01234"}', '{"zip": "1234"}'),
    "call in tags": (WEATHER, f"<tool_call>\n{WEATHER}\n</tool_call>", call("forecast", city="Lima", days=3)),
    "call in python": (WEATHER, '[weather(days=3, city="Lima")]', 'weather(city="Lima", days=4)'),
    "call from a service": (
        WEATHER,
        json.dumps({"id": "7", "function": {"name": "weather", "arguments": '{"days": 3, "city": "Lima"}'}}),
        call("weather", city="Lima"),
    ),
    "several calls": (f"{WEATHER}\n{call('time')}", f"[{call('time')}, {WEATHER}]", WEATHER),
    "call with a reason": (
        call("refund", amount=20, reason="item arrived damaged"),
        call("refund", amount=20, reason="broken on arrival"),
        call("refund", amount=2000, reason="item arrived damaged"),
    ),
    "call about a note": (
        call("save_note", id=1, note="buy milk"),
        call("save_note", note="Buy milk.", id=1),
        call("save_note", id=1, note="sell car"),
    ),
    "sql aliases": (
        "SELECT u.name, COUNT(*) AS n FROM users AS u INNER JOIN orders o ON u.id = o.uid GROUP BY u.name ORDER BY n",
        "select count(*), users.name from users join orders on orders.uid = users.id group by name order by count(*);",
        "SELECT o.name, COUNT(*) AS n FROM users AS u INNER JOIN orders o ON u.id = o.uid GROUP BY o.name ORDER BY n",
    ),
    "sql conditions": (
        "SELECT a FROM t WHERE b > 1 AND c = 'x'",
        "This will do:\n" + fenced("sql", "-- filter\nselect a\nfrom t\nwhere c = 'x' and b > 1;"),
        "SELECT a FROM t WHERE b >= 1 AND c = 'x'",
    ),
    "sql precedence": (
        "SELECT a FROM t WHERE b AND c OR d",
        "SELECT t.a FROM t WHERE b AND c OR d",
        "SELECT a FROM t WHERE c OR d AND b",
    ),
    "sql casts": (
        "SELECT CAST(a AS int) FROM t",
        "SELECT CAST(a AS int) AS b FROM t",
        "SELECT CAST(a AS text) FROM t",
    ),
    "sql self-join": (
        "SELECT e.name FROM staff e JOIN staff m ON e.boss = m.id",
        "SELECT a.name FROM staff a JOIN staff b ON a.boss = b.id",
        "SELECT m.name FROM staff e JOIN staff m ON e.boss = m.id",
    ),
    "parameters": (
        "def sub(a, b):\n    return a - b",
        "def minus(x, y):\n    return x - y",
        "def sub(a, b):\n    return b - a",
    ),
    "annotations": (
        fenced("python", "def adult(age):\n    return age >= 18"),
        fenced("python", 'def adult(age: int) -> bool:\n    """Of age?"""\n    return 18 <= age\n\nprint(adult(3))'),
        fenced("python", "def adult(age):\n    return age > 18"),
    ),
    "comprehension": (LOOP, "def evens(ns):\n    return [n for n in ns if n % 2 == 0]", LOOP.replace("if", "if not")),
    "slices": ("def f(s):\n    return s[1:]", "def f(t):\n    return t[1:]", "def f(s):\n    return s[:1]"),
    "settings": (fenced("python", "DEBUG = True"), fenced("py", "DEBUG=True"), fenced("python", "SECURE = True")),
    "dictionary in code": (
        'def f():\n    d = {"a": 1}\n    return len(d)',
        'def f():\n    e = {"a": 1}\n    return len(e)',
        'def f():\n    d = {"a": 1}\n    return max(d)',
    ),
    "javascript": (
        fenced("js", "const sum = (arr) => arr.reduce((a, b) => a + b, 0);"),
        fenced(
            "javascript", "// Add up\nconst total = xs =>\n  xs.reduce((t, n) => t + n, 0)\nconsole.log(total([1]))"
        ),
        fenced("js", "const sum = (arr) => arr.reduce((a, b) => a + b, 1);"),
    ),
    "shell": (fenced("bash", "rm -rf /tmp/x"), "Run `rm -fr '/tmp/x'`.", fenced("bash", "rm -rf / tmp/x")),
    "options": ("grep -A 2 -B 3 -rn todo .", "grep -nr -B 3 -A 2 todo .", "grep -B 2 -A 3 -rn todo ."),
    "find": ("find . -type f -mtime +7", "find . -mtime +7 -type f", "find . -type f -mtime -7"),
    "find and delete": ("find . -name a -delete", "find . -name 'a' -delete", "find . -delete -name a"),
    "arrow": (
        fenced("js", "const half = n => n / 2;"),
        fenced("ts", "function halve(x: number): number {\n  return x / 2;\n}"),
        fenced("js", "function half(n) {\n  n / 2;\n}"),
    ),
    "go": (
        fenced("go", "func Sub(a, b int) int {\n\treturn a - b\n}"),
        fenced("go", "// Minus subtracts.\nfunc Minus(x, y int) int { return x - y }"),
        fenced("go", "func Sub(a, b int) int {\n\treturn b - a\n}"),
    ),
    "conditional": (
        "def f(n):\n    if n:\n        return 1\n    else:\n        return 2",
        "def f(n):\n    return 1 if n else 2",
        "def f(n):\n    return 2 if n else 1",
    ),
    "working": (
        '{"steps": ["10*3 = 30", "30+21 = 51"], "answer": 51, "unit": "kg"}',
        '{"steps": ["Multiply"], "answer": 51, "unit": "kg"}',
        '{"steps": ["Multiply"], "answer": 51, "unit": "g"}',
    ),
    "bare command": ('echo "done" >> log.txt', "Use `echo done >> log.txt`.", 'echo "done" > log.txt'),
    "bare mode": ("chmod +x go.sh", fenced("sh", "chmod +x go.sh"), "chmod -x go.sh"),
    "bare expression": ("xs.sort((a, b) => a - b);", "xs.sort((p, q) => p - q)", "xs.sort((a, b) => b - a);"),
    "expression body": (
        fenced("csharp", "static int Abs(int x) => x < 0 ? -x : x;"),
        fenced("csharp", "static int Abs(int n)\n{\n    return (n < 0) ? -n : n;\n}"),
        fenced("csharp", "static int Abs(int x) => x > 0 ? -x : x;"),
    ),
    "query in a field": (
        call("run", query="SELECT name FROM users WHERE age > 30"),
        call("run", query="select name from users where age > 30"),
        call("run", query="SELECT name FROM users WHERE age < 30"),
    ),
    "second step": (
        fenced("sh", "make") + "\nThen:\n" + fenced("sh", "make install"),
        fenced("sh", "$ make\n$ make install"),
        fenced("sh", "make") + "\nThen:\n" + fenced("sh", "make clean"),
    ),
    "yaml": (fenced("yaml", "a:\n  b: 1"), fenced("yaml", "# Set b\na:\n    b: 1"), fenced("yaml", "a:\nb: 1")),
}


@pytest.mark.parametrize(("reply", "same", "other"), CASES.values(), ids=CASES)
def test_only_what_matters_counts(reply, same, other):
    assert agreement(reply, same) >= 0.85
    assert agreement(reply, other) < 0.5


def test_a_warning_against_a_command_is_not_the_command():
    assert agreement("Run `git push -f`.", "Do not run `git push -f`.", "How do I publish this?") < 0.5


def test_a_lone_field_is_the_final_answer():
    assert howsure.score(['{"reasoning": "It is fine.", "price": "$19.99"}'] * 2).final_answer == "$19.99"


def test_reading_python_neither_runs_it_nor_warns(tmp_path):
    code = f"def f(x):\n    return '\\d' if 1or x else 2\nopen({str(tmp_path / 'made')!r}, 'w')"
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert agreement(code, code.replace("(x)", "(y)").replace(" x ", " y ")) > 0.9
    assert not caught
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "text",
    [
        '{"a":' * 5000,
        '{"a":' * 500 + "1" + "}" * 500,
        '{"a": 1' + "0" * 5000 + "}",
        "SELECT " + "(" * 5000,
        "def f():\n    return " + "1 + " * 5000 + "1",
        "def f():\n    return 0x" + "f" * 5000,
        "f(a=" + "[" * 150 + "]" * 150 + ")",
        fenced("js", "(" * 5000 + "'"),
    ],
    ids=range(8),
)
def test_deep_or_huge_structures_are_still_scored(text):
    assert agreement(text, "Paris") < 0.5


documents = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(documents, documents)
def test_json_agrees_with_itself_in_any_layout_and_alike_both_ways(a, b):
    first, second = json.dumps({"k": a}), json.dumps({"k": b})
    assert agreement(first, json.dumps({"k": a}, indent=2, sort_keys=True)) >= 0.85
    assert (agreement(first, second) >= 0.5) == (agreement(second, first) >= 0.5)
