"""`init --system`: a project around the user's own function. None of their code is run."""

import ast
import json
import os
import re
from pathlib import Path

from oloproof.config.workspace import repository_of
from oloproof.errors import UsageError, suggest

Definition = ast.FunctionDef | ast.AsyncFunctionDef

_ADAPTER = "oloproof_adapter"
_CONFIG = """\
# yaml-language-server: $schema=.oloproof/schemas/oloproof.schema.json
version: 1
project: {project}
dataset: cases.jsonl
python_path: {python_path}
system:
  name: {name}
  callable: {entry}
evaluators:
  # Passes if the answer contains the case's `expected` text. If your function returns a dict, name
  # the key that holds the answer, as in `field: answer`.
  - {{type: contains, criterion: correct}}
"""
_RELEASE = """\
# yaml-language-server: $schema=.oloproof/schemas/release.schema.json
version: 1
rules:
  # With 30 cases or more, you can ask for a rate instead: `min: 0.80` passes only when the whole
  # 95% interval is at or above 80%.
  - {id: all-correct, metric: correct, max_failures: 0}
"""
_COMPARE = """\
# yaml-language-server: $schema=.oloproof/schemas/compare.schema.json
# Decided by `oloproof run --baseline git:main`.
version: 1
rules:
  # `confirm` samples a lost case five more times, so that a flaky one does not block.
  - {id: nothing-broke, metric: correct, max_lost: 0, confirm: 5}
"""


def project_around(entry: str, folder: Path) -> dict[Path, bytes]:
    """The files to write. The gate fails until the user has put real cases in them."""
    module, _, name = entry.partition(":")
    module = module.removesuffix(".py").removeprefix("./").replace("/", ".")
    if not all(part.isidentifier() for part in (*module.split("."), *name.split("."))):
        raise UsageError(f"--system takes module:function, such as app.chat:answer, not '{entry}'.")
    home, file = _find(module, folder)
    if home.name != "src" and module.startswith("src.") and not (home / "src/__init__.py").exists():
        home, module = home / "src", module.removeprefix("src.")
    function = _definition(file, name)
    names, by_position = _required(function) if function else ([], True)
    files, python_path = {}, [Path(os.path.relpath(home, folder)).as_posix()]
    given: object = "Replace this with an input"
    if function and (len(names) > 1 or not by_position):
        files[f"{_ADAPTER}.py"] = _adapter(module, function)
        entry, given = f"{_ADAPTER}:answer", dict.fromkeys(names, "Replace this")
        python_path = [*dict.fromkeys([".", *python_path])]
    else:
        entry = f"{module}:{name}"
        if function and re.search(r"(?i)\b(dict|mapping)\b", _first_annotation(function)):
            given = {"question": given}
    case = {"id": "first", "input": given, "expected": "REPLACE: words that the answer must have"}
    files |= {
        "oloproof.yaml": _CONFIG.format(
            project=json.dumps(repository_of(Path.cwd()).name or name),
            python_path=json.dumps(python_path),
            name=json.dumps(name),
            entry=entry,
        ),
        "cases.jsonl": json.dumps(case) + "\n",
        "release.yaml": _RELEASE,
        "compare.yaml": _COMPARE,
    }
    return {folder / each: text.encode() for each, text in files.items()}


def _find(module: str, folder: Path) -> tuple[Path, Path]:
    """The folder that the module is imported from, and its file."""
    places = (Path.cwd(), folder.absolute(), repository_of(Path.cwd()))
    for home in (each for place in places for each in (place, place / "src")):
        stem = home.joinpath(*module.split("."))
        for file in (stem / "__init__.py", Path(f"{stem}.py")):
            if file.is_file():
                return home, file
    raise UsageError(
        f"there is no {module.replace('.', '/')}.py here or in src/. Run `oloproof init` in the "
        "folder that your application is imported from."
    )


def _definition(file: Path, name: str) -> Definition | None:
    """None if the name is there, but is not a plain function whose parameters can be read."""
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return None  # It may be written for a newer Python. Importing it will tell.
    functions = {node.name: node for node in tree.body if isinstance(node, Definition)}
    if name in functions:
        return functions[name]
    owner, _, method = name.partition(".")
    for kind in (
        node for node in tree.body if isinstance(node, ast.ClassDef) and node.name == owner
    ):
        methods = {node.name: node for node in kind.body if isinstance(node, Definition)}
        if not method or (method in methods and not methods[method].decorator_list):
            raise UsageError(
                f"{name} needs an instance of {owner}. Make one in the module, as in "
                f"`bot = {owner}()`, and name its method, as in bot.{method or 'answer'}."
            )
    nodes = [*ast.walk(tree)]
    known = {node.id for node in nodes if isinstance(node, ast.Name)}
    known.update(node.asname or node.name for node in nodes if isinstance(node, ast.alias))
    known.update(node.name for node in nodes if isinstance(node, Definition | ast.ClassDef))
    if not known & {"*", name.partition(".")[0]}:
        hint = suggest(name, functions) or "It defines none."
        raise UsageError(f"{os.path.relpath(file)} has no function '{name}'. {hint}")
    return None


def _required(function: Definition) -> tuple[list[str], bool]:
    """The parameters that have no default, and whether one argument by position would do."""
    given = function.args
    positional = [each.arg for each in (*given.posonlyargs, *given.args)]
    named = [a.arg for a, d in zip(given.kwonlyargs, given.kw_defaults, strict=True) if d is None]
    if not (positional or named or given.vararg):
        raise UsageError(
            f"{function.name} takes no argument, so it cannot be given a case's input. Name a "
            "function that takes the question and returns the answer."
        )
    return positional[: len(positional) - len(given.defaults)] + named, not named


def _first_annotation(function: Definition) -> str:
    parameters = (*function.args.posonlyargs, *function.args.args)
    return "".join(ast.unparse(each.annotation) for each in parameters[:1] if each.annotation)


def _adapter(module: str, function: Definition) -> str:
    is_async = isinstance(function, ast.AsyncFunctionDef)
    first = "".join(f'given.pop("{each.arg}"), ' for each in function.args.posonlyargs)
    return (
        '"""oloproof passes one value, the case\'s input. Here its keys become arguments."""\n\n'
        f"import {module}\n\n\n"
        f"{'async ' if is_async else ''}def answer(given):\n"
        f"    return {'await ' if is_async else ''}{module}.{function.name}({first}**given)\n"
    )
