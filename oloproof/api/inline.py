"""Turns the arguments of `evaluate` into the config, dataset and policy that the CLI would read."""

import json
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from oloproof.api.functions import Functions, name_of
from oloproof.core.canonical import digest
from oloproof.errors import ConfigError, Problem, UsageError
from oloproof.jobs.project import Inline, is_inline
from oloproof.store.folder import NAME, Folder

_FOLDER = "evaluate"


def config_of(
    root: Path, system: Any, dataset: Any, evaluators: Sequence[Any], settings: Mapping[str, Any]
) -> tuple[str, Inline]:
    """The suite's name, under which `latest` finds its runs, and its config."""
    if callable(system):
        system = {"callable": system}
    if not isinstance(system, Mapping):
        raise UsageError("system must be a function, or a `system` block as a dict.")
    if callable(evaluators) or isinstance(evaluators, str | Mapping):
        raise UsageError("evaluators must be a list. Put brackets around it.")
    function = system.get("callable")
    system = {"name": name_of(function) if callable(function) else "system", **system}
    config = {
        "project": system["name"],
        "dataset": dataset,
        "system": system,
        **({"evaluators": [*map(_evaluator, evaluators)]} if evaluators else {}),
        **settings,
    }
    functions = Functions(root)
    config = _with_entries(config, functions)
    if functions.sent and "python" in config:
        raise UsageError(
            "a function that cannot be imported runs only on this interpreter. Leave `python` out, "
            "or move the function into a module."
        )
    config = {"python": sys.executable, "python_path": functions.python_path(), **config}
    name = str(config["project"]).replace("/", "_")[:100]
    return f"evaluate({name})", Inline(_as_json(config, "an argument", 1), functions.sent)


@contextmanager
def dataset_block(root: Path, dataset: Any) -> Iterator[Any]:
    """Turn the `dataset` argument into a config block.

    Rows go into a file that lasts for the build. The store keeps its own copy of them.
    """
    is_block = isinstance(dataset, Mapping) and "path" in dataset
    rows = dataset["path"] if is_block else dataset
    if _is_path(rows) or (isinstance(rows, list) and rows and all(map(_is_path, rows))):
        yield dataset
        return
    if isinstance(rows, Mapping) or not isinstance(rows, Iterable):
        raise UsageError(
            "dataset must be a list of cases, a DataFrame, a path, or a block with `path`."
        )
    (folder := Folder(root)).create()
    (place := folder.path / _FOLDER).mkdir(exist_ok=True)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".jsonl", dir=place) as file:
        for number, row in enumerate(_records(rows) if hasattr(rows, "notna") else rows, 1):
            file.write(_as_json(row, f"row {number} of the dataset") + "\n")
        file.flush()
        yield {**dataset, "path": file.name} if is_block else file.name


def policy_file(folder: Folder, policy: Mapping[str, Any]) -> Path:
    """Write a policy that was given as a dict, so that `load` and `gate` can read it later."""
    text = _as_json(policy, "the policy", 1)
    folder.write(name := f"{_FOLDER}/policy-{digest(text)[:16]}.yaml", text.encode())
    return folder.path / name


def as_the_caller_wrote_it(problem: Problem) -> Problem:
    """Name the argument that a mistake is in, since the caller has never seen its file."""
    path = Path(problem.file)
    if path.parts[-3:-1] == (NAME, _FOLDER) and path.suffix == ".jsonl":
        where = f"row {problem.line} of the dataset"
    elif path.parts[-3:-1] == (NAME, _FOLDER):
        where = "the policy"
    elif is_inline(path.name):
        where = "the arguments"
    else:
        return problem
    at = problem.source.strip().rstrip(",{[ ")[:160]
    message = f"in {where}{f', at {at}' if at else ''}: {problem.message}"
    return Problem("", problem.line, message, problem.hint)


def _evaluator(given: Any) -> Any:
    block = {"callable": given} if callable(given) else given
    if not (isinstance(block, Mapping) and callable(block.get("callable"))):
        return block
    if "criterion" not in block and getattr(block["callable"], "__name__", "") == "<lambda>":
        raise UsageError(
            "a lambda has no name to use as its criterion. Write "
            '{"callable": lambda case: …, "criterion": "NAME"}.'
        )
    return {"type": "python", "criterion": name_of(block["callable"]), **block}


def _with_entries(value: Any, functions: Functions) -> Any:
    """Each function under a `callable` key becomes its module:function."""
    if isinstance(value, Mapping):
        return {
            key: functions.entry(each)
            if key == "callable" and callable(each)
            else _with_entries(each, functions)
            for key, each in value.items()
        }
    if isinstance(value, list | tuple):
        return [_with_entries(each, functions) for each in value]
    return value


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _records(frame: Any) -> Iterator[dict[str, Any]]:
    """A DataFrame's rows. An empty cell is an absent value, as it is in a CSV file."""
    frame = frame.reset_index() if any(frame.index.names) else frame
    # pandas turns a column of whole numbers into floats as soon as one of its cells is empty.
    frame = frame.astype({name: "Int64" for name in frame if _was_whole(frame[name])})
    for row, has in zip(frame.to_dict("records"), frame.notna().to_dict("records"), strict=True):
        yield {str(column): value for column, value in row.items() if has[column]}


def _was_whole(column: Any) -> bool:
    return bool(column.dtype.kind == "f" and column.hasnans and (column.dropna() % 1 == 0).all())


def _as_json(value: Any, what: str, indent: int | None = None) -> str:
    try:
        text = json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False, default=_plain)
        text.encode()
    except (TypeError, ValueError, RecursionError) as error:
        hint = "Use only dicts, lists, text, numbers, booleans and None."
        raise ConfigError(Problem("", 0, f"{what} is not JSON data: {error}", hint)) from None
    return text


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    for method in ("tolist", "isoformat", "model_dump"):  # NumPy's values, dates and pydantic's.
        if hasattr(value, method) and not isinstance(value, type):
            return getattr(value, method)()
    raise TypeError(f"it holds a {type(value).__name__}")
