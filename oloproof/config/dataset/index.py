"""Puts a dataset's blocks in the store. While its bytes stay the same it is not read again."""

from hashlib import file_digest

from oloproof.config.dataset.blocks import Block, Dataset, next_block
from oloproof.config.dataset.source import Source
from oloproof.store.cache import ActionCache
from oloproof.store.evidence import Evidence


def index_dataset(source: Source, evidence: Evidence, cache: ActionCache) -> Dataset:
    key = content_key(source)
    if stored := cache.get(key):
        dataset = Dataset(tuple(Block(*block) for block in stored[0]), *stored[1:])
        if len(evidence.existing("blocks", dataset.digests)) == len(dataset.blocks):
            return dataset
    from oloproof.config.dataset.rereading import read_changed_blocks

    dataset = read_changed_blocks(source, evidence, cache) or read_dataset(source, evidence)
    if content_key(source) == key:  # It may have been edited while it was read.
        cache.put([(key, dataset)])
    return dataset


def read_dataset(source: Source, evidence: Evidence) -> Dataset:
    """Parse every row, and report every mistake."""
    from oloproof.config.dataset.cases import CaseReader

    reader, blocks = CaseReader(source), []
    cases = iter(reader)
    while (draft := next_block(cases)).rows:
        blocks.append(Block(evidence.add_block(draft.rows), len(draft.rows), draft.characters))
    return Dataset.of(blocks, reader.profile)


def content_key(source: Source) -> object:
    contents = []
    for _, each in source.files():
        with each.open() as file:
            contents.append([file_digest(file.buffer, "sha256").hexdigest(), each.suffix])  # type: ignore[call-overload]
    return ["dataset", contents, *source.reading]
