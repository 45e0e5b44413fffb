import random
from contextlib import suppress

import pytest

from oloproof.expr import Expression, ExpressionError, Template
from oloproof.expr.expression import ROOTS

SCOPE = {
    "id": "c1",
    "input": {"n": 3, "text": " Hello ", "nothing": None},
    "output": {"calls": [{"name": "find"}, {"name": "pay"}], "work": "A: 1\nA: 1,200"},
    "artifacts": {"conversation/v1": [7]},
}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 + 2 * 3 - -1", 8),
        ("7 % 4 / 2", 1.5),
        ("0 <= input.n < 3", False),
        ("1 == 1.0 and 1 != '1' and 1 != true", True),
        ("not false and (false or true)", True),
        ("output.calls.0.name", "find"),
        ("output.calls[-1].name", "pay"),
        ("output.calls.*.name", ["find", "pay"]),
        ("artifacts['conversation/v1'].0", 7),
        ("'ell' in input.text and 4 not in [1, 2]", True),
        ("upper(strip(input.text)) + lower('A')", "HELLOa"),
        (r"number(replace(extract(output.work, 'A: (\S+)'), ',', ''))", 1200),
        ("extract(input.text, 'x(.)')", None),
        ("lower(extract(input.text, 'x(.)'))", None),
        ("json('{\"a\": [1]}').a", [1]),
        ("json('oops')", None),
        ("exists(input.nothing) and not exists(input.absent)", True),
        ("input.nothing == null", True),
        ("[len(output.calls), abs(-2), min(3, 1), max([1, 5])]", [2, 2, 1, 5]),
        ("matches(id, '^c[0-9]$')", True),
        ("first([1, 2, 3], 2)", [1, 2]),
        ("[subset([1], [2, 1]), overlap([1, 2, 2], [2, 3])]", [True, 1]),
        ("[in_order([1, 3], [1, 2, 3]), in_order([3, 1], [1, 2, 3])]", [True, False]),
        ("not number('x') > 1", None),
        ("number('x') == number('y')", None),
    ],
)
def test_meaning(text, value):
    found = Expression(text).evaluate(SCOPE)
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("input.n = 3", "Write =="),
        ("lenn(id)", "Did you mean 'len'?"),
        ("id == yes", "text needs quotes"),
        ("len(id", "ends too early"),
        ("id > 1", "needs numbers"),
        ("1 / 0", "division by zero"),
        ("input.text.__class__", "is absent"),
        ("-" * 500 + "1", "nests over"),
        ("1" + " + 1" * 5000, "over 10,000 characters"),
    ],
    ids=range(9),
)
def test_mistakes(text, words):
    with pytest.raises(ExpressionError) as raised:
        Expression(text).check(ROOTS)
        Expression(text).evaluate(SCOPE)
    assert words in str(raised.value)


def test_random_text_gives_a_value_or_an_expression_error():
    chance, values = random.Random(3), 0
    atoms = ["1", "1e308", "'a'", "null", "true", "[]", "input", "input.n", "output.calls.*.name"]
    forms = ["{} + {}", "{} * {}", "{} % {}", "{} < {}", "{} in {}", "not {} or {}", "({}) == [{}]"]
    forms += [f"{name}({{}}, {{}})" for name in ("min", "first", "extract", "overlap")]
    forms += ["len({}){}", "number({}) - json({})"]

    def grow(depth):
        return (
            chance.choice(forms).format(grow(depth - 1), grow(depth - 1))
            if depth
            else chance.choice(atoms)
        )

    for _ in range(2000):
        with suppress(ExpressionError):
            Expression(grow(chance.randint(1, 3))).evaluate(SCOPE)
            values += 1
    assert values > 100


def test_a_whole_placeholder_keeps_its_type_and_data_is_never_rendered():
    scope = {"input": {"n": 3, "text": "{{ 7*7 }} ${HOME}"}}
    body = {"n": "{{ input.n }}", "all": ["{{ input.n }}: {{ input.text }}", "{{ '{{' }}", 1]}
    assert Template(body).render(scope) == {"n": 3, "all": ["3: {{ 7*7 }} ${HOME}", "{{", 1]}
