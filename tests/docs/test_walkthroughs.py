"""The README's commands and each example's, as they are written.

A command must exit with 0, unless its comment names another code.
"""

import re
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.data import REPOSITORY, public
from tests.support.project import PYTHON, stand_in

GUIDES = REPOSITORY / "docs/guides"


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    return "".join(blocks).splitlines()


def transcripts(page):
    return "".join(re.findall(r"```text\n(.*?)```", page.read_text(), re.DOTALL)).splitlines()


def follow(project, lines):
    """All that they print. The examples' servers get a free port, in place of their usual one."""
    project.env["PATH"] = f"{Path(PYTHON).parent}:{project.env['PATH']}"
    said, folder = "", project.root
    with ExitStack() as stack:
        for line in lines:
            if line.startswith("python server.py &"):
                project.root = folder
                url = stack.enter_context(stand_in(project))
                project.env |= {"MODEL_URL": url, "CAPITALS_URL": url}
            elif line.startswith("curl"):
                shutil.copy(public("gsm8k/example_model_solutions.jsonl"), folder)
            elif line.startswith("cd "):
                folder /= line.split()[1]
            else:
                done = subprocess.run(
                    line, shell=True, cwd=folder, env=project.env, capture_output=True, text=True
                )
                wanted = re.search(r"#.*exit (\d)", line)
                assert done.returncode == int(wanted[1] if wanted else 0), (line, done)
                said += done.stderr + done.stdout
    return said


def test_the_readme_and_its_transcripts(empty):
    page = REPOSITORY / "README.md"
    install, *lines = commands(page)
    assert install.startswith("pip install . ")  # tests/release/install.sh runs that one.
    said = follow(empty, [line for line in lines if not line.startswith("make ")])
    for shown in transcripts(page):
        assert shown in said


@pytest.mark.parametrize(
    "name",
    ["agent", "classifier", "experiment", "gsm8k", "http", "llm-judge", "rag", "support_bot"],
)
def test_an_example(empty, name):
    """test_examples.py and test_tutorial.py follow the two that need more than a shell."""
    empty("init", "--example", name, code=0)
    lines = commands(empty.root / "README.md")
    said = follow(empty, lines)
    for figure in re.findall(r"#.*?(\d+ / \d+)", "\n".join(lines)):
        assert f"{figure} observed" in said
    assert "Cache: " in said


@pytest.mark.parametrize("name", ["trying", "pytest", "suites", "ci"])
def test_a_guide_and_its_transcripts(empty, name):
    page = GUIDES / f"{name}.md"
    empty.env |= {
        f"GIT_{who}_{what}": "a" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    }
    if name != "suites":
        empty("init", code=0)
    said = follow(empty, commands(page))
    assert [line for line in transcripts(page) if line not in said] == []


@pytest.mark.parametrize("name", ["rag", "agents", "classifiers", "experiments"])
def test_a_guide_that_starts_from_an_example(empty, name):
    assert "Cache: " in follow(empty, commands(GUIDES / f"{name}.md"))


def test_the_guides_to_the_team_cache_and_to_stopping_early(empty):
    empty("init", code=0)
    with (empty.root / "oloproof.yaml").open("a") as config:
        config.write("cache: {remote: ../remote}\n")
    empty.git("init", "--quiet", "--initial-branch=main")
    empty.commit()
    _, *sharing = commands(GUIDES / "team-cache.md")
    said = follow(empty, [*sharing, *commands(GUIDES / "stopping-early.md")])
    assert "Pushed 60 results" in said and said.count("Gate: ALLOW") == 3


def test_the_first_suite(empty):
    empty.write("shop/chat.py", "def answer(question): return 'You have 30 days.'")
    page = GUIDES / "first-suite.md"
    [case] = re.findall(r"```json\n(.*?)\n```", page.read_text())
    lines = commands(page)
    said = follow(empty, [*lines[:2], f"echo '{case}' > cases.jsonl", *lines[2:]])
    assert "returns  PASS" in said and "Gate: ALLOW" in said


def test_the_python_guide(empty):
    page = GUIDES / "python.md"
    empty.write("guide.py", re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)[0])
    assert transcripts(page)[0] in follow(empty, ["python guide.py"])
