"""The recipe in CONTRIBUTING.md, on a copy of the source."""

import json
import re
import shutil
from textwrap import dedent

from tests.support.data import REPOSITORY


def test_it_takes_a_module_a_row_and_a_branch(project, tmp_path):
    recipe, copy = (REPOSITORY / "CONTRIBUTING.md").read_text(), tmp_path / "copy"
    module, branch = map(dedent, re.findall(r"```\w+\n(.*?)```", recipe, re.DOTALL))
    for folder in ("oloproof", "schemas", "grammar"):
        shutil.copytree(REPOSITORY / folder, copy / folder)
    (copy / "oloproof/evaluators/max_words.py").write_text(module)
    with (copy / "oloproof/evaluators/types.py").open("a") as table:
        table.write('TYPES["max_words"] = "max_words:MaxWords"\n')
    schema = json.loads((path := copy / "schemas/oloproof.schema.json").read_text())
    schema["definitions"]["evaluator"]["properties"]["type"]["enum"].append("max_words")
    schema["definitions"]["evaluator"]["allOf"].append(json.loads(branch))
    path.write_text(json.dumps(schema))

    project.env["PYTHONPATH"] = str(copy)
    project.app("return 'word ' * given")
    for limit, passes in ((1, 2), (2, 3)):
        project.config(evaluators=[{"type": "max_words", "limit": limit}])
        assert f"{passes} / 4 observed" in project("run", code=0)
    assert len(project.calls()) == 4
    project.config(evaluators=[{"type": "max_words", "limti": 1}])
    assert "Did you mean 'limit'?" in project("check", code=2)
