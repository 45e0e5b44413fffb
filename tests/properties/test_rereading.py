"""Parsing only the changed blocks of a JSONL file gives what parsing all of it gives."""

import json
import random
from contextlib import closing

import pytest

from oloproof.config.dataset import cases
from oloproof.config.dataset.index import index_dataset, read_dataset
from oloproof.config.dataset.source import Source
from oloproof.errors import ConfigError
from oloproof.store.cache import ActionCache
from oloproof.store.evidence import Evidence

ODD_LINES = [
    "",
    '{"input": 5, "expected": 5}',
    '{"id": "c9", "input": 1}',
    '{"input": "new", "answer": 1}',
    '{"input": "other", "expected": {"label": 1}, "answer": 1, "note": 2}',
    '{"input": "in a group", "group_id": "g", "metadata": {"language": "de"}}',
    "{broken",
]


@pytest.fixture
def stores(tmp_path):
    with closing(Evidence(tmp_path / "db")) as evidence, closing(ActionCache(tmp_path / "c")) as c:
        yield evidence, c


def lines_of(size, has_ids):
    rows = ({"id": f"c{n}" if has_ids else "", "input": n, "expected": n} for n in range(size))
    return [*map(json.dumps, rows)]


def outcome(read, *arguments):
    try:
        return read(*arguments)
    except ConfigError as error:
        return str(error)


@pytest.mark.parametrize("seed", range(4))
def test_after_any_edit(tmp_path, stores, seed):
    chance, source = random.Random(seed), Source((tmp_path / "cases.jsonl",), "utf-8-sig", {})
    lines = lines_of(1500, has_ids=seed % 2)
    for _ in range(15):
        edited = [*lines]
        for _ in range(chance.randint(1, 2)):
            at = chance.choice([0, len(edited), chance.randrange(len(edited))])
            edited[at : at + chance.choice([0, 1, 40])] = chance.sample(
                ODD_LINES, chance.randint(0, 1)
            )
        source.paths[0].write_text("\n".join(edited) + chance.choice(["", "\n", "\r\n\n"]))
        whole = outcome(read_dataset, source, stores[0])
        assert outcome(index_dataset, source, *stores) == whole
        lines = lines if isinstance(whole, str) else edited


def test_an_edit_parses_its_own_block_and_the_last(tmp_path, stores, monkeypatch):
    source, lines = Source((tmp_path / "cases.jsonl",), "utf-8-sig", {}), lines_of(6000, True)
    source.paths[0].write_text("\n".join(lines))
    before = index_dataset(source, *stores).blocks
    source.paths[0].write_text("\n".join(['{"id": "c0", "input": "edited"}', *lines[1:]]))
    parsed, read = [], cases.CaseReader._read
    monkeypatch.setattr(cases.CaseReader, "_read", lambda *a: parsed.append(a) or read(*a))
    assert index_dataset(source, *stores).blocks[1:] == before[1:]
    assert len(parsed) == before[0].cases + before[-1].cases < 3000
