"""Seeded properties of datasets, keys and expressions."""

import csv
import io
import json
import random
from itertools import combinations

import pytest
from ruamel.yaml import YAML

from oloproof.config.dataset.cases import CaseReader
from oloproof.config.dataset.source import Source
from oloproof.core.canonical import canonical, compact, digest
from oloproof.core.identity import parts_of
from oloproof.expr import Expression, Template

PIECES = [
    *"ab é,;|\t\"'\\#:-=[{\n\r\u2028\u0085😀",
    "\r\n",
    "007",
    "1e3",
    "null",
    "no",
    "{{ id }}",
    "id",
]


def text(chance):
    return "".join(chance.choices(PIECES, k=chance.randrange(6)))


def value(chance, depth=2):
    makers = [
        lambda: text(chance),
        lambda: chance.choice([None, True, False, 0, 1, -7, 2**53 + 1, 0.5, 1e-30, 1e22]),
        lambda: [value(chance, depth - 1) for _ in range(chance.randrange(3))],
        lambda: {text(chance): value(chance, depth - 1) for _ in range(chance.randrange(4))},
    ]
    return chance.choice(makers if depth else makers[:2])()


def as_yaml(rows, chance):
    (writer := YAML(typ="safe", pure=True)).default_style = '"'
    writer.dump(rows, written := io.StringIO())
    return written.getvalue()


def as_csv(rows, chance):
    options = {
        "delimiter": chance.choice(",;\t|"),
        "quoting": chance.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    }
    csv.writer(written := io.StringIO(), **options).writerows([[*rows[0]], *map(dict.values, rows)])
    return written.getvalue()


WRITERS = {
    "jsonl": lambda rows, chance: chance.choice(["\n", "\r\n", "\n\n"]).join(
        json.dumps(row, ensure_ascii=chance.random() < 0.5) for row in rows
    ),
    "json": lambda rows, chance: json.dumps(
        rows, ensure_ascii=False, indent=chance.choice([None, 1])
    ),
    "yaml": as_yaml,
    "csv": as_csv,
}


@pytest.mark.parametrize("form", WRITERS)
def test_cases_come_back_as_they_were_written(tmp_path, form):
    chance, path = random.Random(form), tmp_path / f"cases.{form}"
    make = (lambda chance: text(chance) + "x") if form == "csv" else value
    for _ in range(100):
        rows = [{"id": f"c{n}", "input": make(chance), "expected": make(chance)} for n in range(4)]
        path.write_bytes(WRITERS[form](rows, chance).encode(chance.choice(["utf-8", "utf-8-sig"])))
        cases = [case for case, _ in CaseReader(Source((path,), "utf-8-sig", {}))]
        assert canonical([case[:3] for case in cases]) == canonical([[*r.values()] for r in rows])


def shuffled(data, chance):
    if isinstance(data, dict):
        return {k: shuffled(data[k], chance) for k in chance.sample([*data], len(data))}
    return [shuffled(each, chance) for each in data] if isinstance(data, list) else data


def test_a_key_follows_the_data_and_not_how_it_was_spelt():
    chance = random.Random(1)
    values = [value(chance, 3) for _ in range(300)]
    for each in values:
        assert canonical(each) == json.dumps(each, sort_keys=True, separators=(",", ":"))
        assert digest(each) == digest(shuffled(each, chance)) == digest(json.loads(compact(each)))
    spelt = [
        (json.dumps(each, sort_keys=True), digest(each), parts_of({"a": each})) for each in values
    ]
    for one, other in combinations(spelt, 2):
        assert (one[0] == other[0]) == (one[1] == other[1]) == (one[2] == other[2])


def test_arithmetic_and_logic_mean_what_they_do_in_python():
    chance = random.Random(2)

    def joined(operand, operators, most):
        words = [operand()]
        for _ in range(chance.randrange(most)):
            words += [chance.choice(operators), operand()]
        return " ".join(words)

    def number(depth):
        forms = ["{}", "({})", "-({})", "abs({})", "max({}, 2)", "{} % 7", "{} / 4"]
        atom = (
            (lambda: chance.choice(forms).format(number(depth - 1)))
            if depth
            else lambda: chance.choice(["1", "3", "0.5", "id"])
        )
        return joined(atom, "+-*", 3)

    def truth():
        chain = f"{number(1)} {chance.choice(['<', '==', '>='])} " + joined(
            lambda: number(1), ["<=", "!=", ">"], 2
        )
        return chance.choice(["", "not "]) + chain

    for _ in range(500):
        for source in (number(2), joined(truth, ["and", "or"], 4)):
            assert Expression(source).evaluate({"id": 5}) == eval(source, {"id": 5}), source


def test_data_passes_through_a_template_unchanged():
    chance = random.Random(3)
    for _ in range(500):
        data, words = value(chance), text(chance)
        assert Template({"all": "{{ input }}"}).render({"input": data}) == {"all": data}
        assert Template("<{{ input }}>").render({"input": words}) == f"<{words}>"
