"""A git baseline never passes on something that it borrowed from the branch."""

import os
import sys
from xml.etree.ElementTree import parse

import pytest

from tests.support.branches import (
    AGAINST_MAIN,
    add_to_system,
    answer_from,
    branch,
    either_cache,
    held,
    knowledge,
    needs_node,
)
from tests.support.project import script


@either_cache
@pytest.mark.parametrize("kind", ["callable", "command", "subprocess"])
def test_an_ignored_index_that_the_branch_built_again(repo, kind, cached):
    answer_from(repo, kind)
    knowledge(repo, 4)
    branch(repo, cached)
    knowledge(repo, 2)
    held(repo, "index, which git ignores", '  system:\n    shared: ["index"]')
    repo.calls()
    held(repo)
    assert repo.calls() == []
    repo.git("checkout", "--quiet", "--force", "main")
    knowledge(repo, 4)
    repo.build()
    assert repo.outputs() == {f"c{n}": n for n in range(4)}


def test_a_held_comparison_stays_held_in_every_view_and_the_baseline_is_not_paid_for(repo):
    answer_from(repo, "command")
    add_to_system(repo, inputs=["kb/*", "!index"])
    repo.policy({"max_failures": 4})
    knowledge(repo, 4)
    branch(repo, False)
    knowledge(repo, 2)
    held(repo, options=("--markdown", "gate.md", "--junit", "gate.xml"))
    assert len(repo.calls()) == 4
    assert '    system:\n      shared: ["index"]' in (repo.root / "gate.md").read_text()
    assert parse(repo.root / "gate.xml").getroot().get("failures") == "1"
    decided = repo("gate", "latest", "--json", code=3).json
    assert [each["path"] for each in decided["borrowed"]] == ["index"]
    assert "baseline_not_isolated" in repo("inspect", "cmp", code=0)
    assert "not isolated" in repo("plan", "latest", code=2)
    repo("report", "latest", "--html", "page.html", code=0)
    assert "which git ignores" in (repo.root / "page.html").read_text()
    [baseline] = [run["run_id"] for run in repo.runs() if run["borrowed"]]
    repo("compare", "latest", baseline, code=3)
    repo("run", "--baseline", baseline, code=2)
    repo("clean", "--keep", "1", code=0)
    repo("gate", "latest", code=3)


@pytest.mark.parametrize("kind", ["callable", "command"])
def test_borrowing_is_safe_if_it_is_shared_or_nothing_differs(repo, kind):
    answer_from(repo, kind)
    knowledge(repo, 4)
    repo.write(".env", "TONE=kind")
    branch(repo, True)
    repo.write("README.md", "Words.")
    repo.policy({"max_failures": 0})
    repo(*AGAINST_MAIN, "--markdown", "gate.md", code=0)
    repo(*AGAINST_MAIN, code=0)
    assert repo.calls() == []
    repo.write("notes.md", "Words.")
    held(repo)
    repo.calls()
    add_to_system(repo, shared=["index/**"])
    repo(*AGAINST_MAIN, code=0)
    assert repo.calls() == []


def test_a_shared_store_that_rewrites_itself_is_paid_for_once(repo):
    script(repo, 'echo query >> index/store; echo "$given"', shared=["index"])
    repo.write("index/store", "built")
    branch(repo, False)
    repo.write("notes.md", "Words.")
    for calls in (8, 0):
        repo(*AGAINST_MAIN, code=0)
        assert len(repo.calls()) == calls


def test_an_ignored_file_that_the_system_never_reads_is_not_borrowed(repo):
    repo.app("os.makedirs('dist', exist_ok=True); open('dist/last', 'w').close(); return given")
    repo.write("index/unused", "")
    branch(repo, True)
    repo.edit("app.py", "return given", "return given + 0")
    repo(*AGAINST_MAIN, code=0)


def test_a_build_output_of_main_that_the_branch_no_longer_makes(repo):
    answer_from(repo, "callable")
    repo.write("kb/0", "0")
    branch(repo, False)
    answer_from(repo, "callable", store="kb")
    held(repo, "It looked for index/")


@either_cache
def test_a_program_with_no_inputs_whose_prompt_the_branch_edits(repo, cached):
    repo.write("prompt.txt", "0")
    script(repo, "echo $((given + $(cat prompt.txt)))")
    branch(repo, cached)
    repo.write("prompt.txt", "1")
    done = repo(*AGAINST_MAIN, code=1)
    assert "0 gained, 4 lost" in done
    assert "Since the baseline: prompt.txt changed." in done
    assert len(repo.calls()) == (4 if cached else 8)


@either_cache
def test_an_override_that_the_branch_adds(repo, cached):
    repo.app("return None if os.path.exists('override.txt') else given")
    branch(repo, cached)
    repo.write("override.txt", "")
    assert "0 gained, 4 lost" in repo(*AGAINST_MAIN, code=1)


@either_cache
def test_an_unseen_store_made_from_declared_inputs_never_poisons_main(repo, cached):
    store = repo.root.parent / "store"
    answer_from(repo, "callable", store)
    add_to_system(repo, inputs=["kb/*"])
    knowledge(repo, 4, store)
    branch(repo, cached)
    knowledge(repo, 2, store)
    held(repo, "kb/2 differs and the system never read it")
    repo.calls()
    held(repo)
    assert repo.calls() == []
    repo.git("checkout", "--quiet", "--force", "main")
    knowledge(repo, 4, store)
    assert repo.build() == (0 if cached else 4)
    assert repo.outputs() == {f"c{n}": n for n in range(4)}


def test_declared_inputs_that_are_read_are_not_borrowed_and_main_keeps_its_results(repo):
    repo.write("src/helper.py", "BY = 0")
    repo.app("return given + helper.BY", "import helper")
    add_to_system(repo, inputs=["src"])
    branch(repo, False)
    repo.write("src/helper.py", "from added import BY")
    repo.write("src/added.py", "BY = 0")
    repo(*AGAINST_MAIN, code=0)
    repo.write("src/document.md", "Never read.")
    held(repo, "src/document.md")
    repo.calls()
    repo.git("stash", "--quiet", "--include-untracked")
    assert repo.build() == 0


@pytest.mark.parametrize("route", ["a variable", "an argument", "a link"])
def test_a_path_into_the_working_tree_leads_to_the_commit(repo, route):
    prompt = repo.write("prompt.txt", "0")
    repo.env["PROMPT"] = str(prompt)
    (repo.root / "link").symlink_to(prompt)
    path = {"a variable": "$PROMPT", "an argument": prompt, "a link": "link"}[route]
    repo.system(command=["sh", "-c", f"read given; echo $((given + $(cat {path})))"])
    branch(repo, False)
    repo.write("prompt.txt", "1")
    assert "0 gained, 4 lost" in repo(*AGAINST_MAIN, code=1)


@needs_node
def test_shared_compiled_code_reads_the_commits_files_beside_it(repo):
    repo.write("prompt.txt", "0")
    main = """
        const fs = require("fs");
        console.log(+fs.readFileSync(0) + +fs.readFileSync(__dirname + "/../prompt.txt"));
    """
    repo.write("dist/main.js", main)
    repo.system(command=["node", "dist/main.js"], shared=["dist"])
    branch(repo, False)
    repo.write("prompt.txt", "1")
    assert "0 gained, 4 lost" in repo(*AGAINST_MAIN, code=1)


def test_an_ignored_module_that_no_longer_imports_is_held_and_not_blamed_on_main(repo):
    repo.write("dist/generated.py", "OLD = 0")
    repo.config(python_path=[".", "dist"], python=sys.executable)
    repo.app("return given", "from generated import OLD")
    branch(repo, False)
    repo.write("dist/generated.py", "NEW = 0")
    repo.app("return given", "from generated import NEW")
    held(repo, "It read dist")


def test_a_readme_among_documents_is_a_document(repo):
    answer_from(repo, "callable")
    knowledge(repo, 4)
    repo.write("kb/billing/README.md", "All of it.")
    branch(repo, False)
    repo.write("kb/billing/README.md", "Half of it.")
    held(repo, "It read index")


def test_a_setting_of_the_config_that_an_ingest_script_reads(repo):
    answer_from(repo, "callable")
    knowledge(repo, 4)
    add_to_system(repo, config={"chunks": 4})
    repo.write("ingest.py", "SETTINGS = open('oloproof.yaml').read()")
    branch(repo, False)
    add_to_system(repo, config={"chunks": 2})
    held(repo, "It read index")


@either_cache
def test_an_index_on_another_disk_that_is_reached_by_resolving_a_link(repo, cached):
    disk = repo.write("../disk/by", "0").resolve()
    (repo.root / "index").symlink_to(disk.parent)
    repo.edit(".gitignore", "index/", "index")
    repo.app("return given + int(open(os.path.realpath('index') + '/by').read())")
    branch(repo, cached)
    repo.write("kb/a.md", "Changed.")
    disk.write_text("1")
    held(repo, "It read index")
    assert repo.outputs()["c0"] == 1


@pytest.mark.parametrize("reached", ["absolute", "relative", "untracked"])
def test_an_index_that_git_knows_nothing_of(repo, reached):
    path = repo.write(
        "store.txt" if reached == "untracked" else "../outside/store.txt", ""
    ).resolve()
    name = str(path) if reached == "absolute" else os.path.relpath(path, repo.root)
    repo.app(f"return given if os.path.exists({name!r}) else None")
    if reached == "absolute":
        add_to_system(repo, inputs=[name])
    path.unlink()
    branch(repo, False)
    path.touch()
    repo.build()
    repo.write("kb/a.md", "Changed.")
    held(repo, name)
    add_to_system(repo, shared=[name])
    assert "0 gained, 0 lost" in repo(*AGAINST_MAIN, code=0)
    if reached == "absolute":
        assert repo.calls() == []


def test_a_remote_store_with_a_fingerprint_and_no_inputs(repo):
    store = repo.root.parent / "store"
    answer_from(repo, "callable", store)
    add_to_system(repo, fingerprint={"command": ["ls", str(store)]})
    knowledge(repo, 4, store)
    branch(repo, True)
    repo.edit("app.py", "else None", "else -1")
    repo(*AGAINST_MAIN, code=0)
    knowledge(repo, 2, store)
    held(repo, "kb/2 differs")


def test_equal_sides_pay_once_although_each_rewrites_a_store_that_they_share(repo):
    rewrite = "os.system('date +%N >> index/wal')"
    repo.app(f"{rewrite}; return given", rewrite)
    repo.write("index/wal", "")
    branch(repo, False)
    repo.write("README.md", "Words.")
    for calls in (4, 0):
        repo(*AGAINST_MAIN, code=0)
        assert len(repo.calls()) == calls
