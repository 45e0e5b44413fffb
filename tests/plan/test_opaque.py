"""A step whose reads cannot be seen depends on the whole repository, unless `inputs` narrows it."""

import shutil
import subprocess
import sys

import pytest

from tests.support.project import SAME, install, script, virtualenv, wait_until

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
NATIVE = "import ctypes\ndef read(name):\n    return ctypes.CDLL(None).access(name.encode(), 0)"


@pytest.fixture(params=["command", "subprocess", "native"])
def opaque(project, request):
    project.git("init", "--quiet")
    project.write(".gitignore", "index/\n")
    if request.param == "command":
        script(project, 'echo "$given"')
    elif request.param == "subprocess":
        project.app("os.system('true'); return given")
    else:
        install(virtualenv(project), "faiss", "1.0", NATIVE)
        project.app("return given", "import faiss")
    return project


def declare(project, **settings):
    project.config(system=project.settings["system"] | settings)


def test_any_file_may_matter_and_the_reason_names_it_and_the_remedy(opaque):
    declare(opaque, version="1", env=["TONE"])
    assert (opaque.build(), opaque.build()) == (4, 0)
    notes = opaque.write("notes.md", "a")
    assert opaque.build() == 4
    assert "4 cases: notes.md added. The system " in opaque.said
    assert "so any file may matter. List what it reads under `inputs`." in opaque.said
    opaque.write("index/vectors.bin", "built again")
    assert opaque.build() == 4
    shutil.rmtree(opaque.root / "index")
    notes.unlink()
    assert opaque.build() == 0


def test_litter_readmes_and_the_suites_own_files_do_not(opaque):
    assert opaque.build() == 4
    for name in (
        *("README.md", "readme.rst", "debug.log", "logs/today.txt", ".DS_Store", "a.py~"),
        *(".mypy_cache/x", ".idea/x.xml", "node_modules/.cache/x", "env/pyvenv.cfg", "env/x.py"),
    ):
        opaque.write(name, "anything")
    opaque.write(".env", "ANY_API_KEY=only-a-secret")
    opaque.write(".env.local", "OTHER_API_KEY=only-a-secret")
    opaque.policy({"min": 0.1})
    opaque.policy({"min": 0.2}, file="policies/strict.yaml")
    opaque.write("other/suite.yaml", (opaque.root / "oloproof.yaml").read_text())
    opaque.write("other/cases.jsonl", '{"input": 1}')
    opaque.config(concurrency={"system": 2})
    opaque("run", "--markdown", "gate.md", "--junit", "out/gate.xml", code=0)
    opaque("report", "latest", "--html", "page.html", code=0)
    with (opaque.root / "printed.txt").open("w") as file:
        opaque("run", stdout=file, code=0)
    assert opaque.build() == 0
    opaque.cases(5)
    assert opaque.build() == 1


def test_what_only_looks_like_litter_or_a_policy_does(project):
    project.git("init", "--quiet")
    script(project, 'echo "$given"')
    project.write("sample.log", "a")
    project.commit()
    assert project.build() == 4
    for name in (
        "sample.log",
        "src/logs/index.js",
        "readme_parser.py",
        "chart/release.yaml",
        "kb/README.md",
    ):
        project.write(name, "rules: [{metric: discount}]")
        assert project.build() == 4, name
    project.write(".env.local", "TONE=curt")
    assert project.build() == 4


def test_only_a_positive_pattern_narrows(opaque):
    opaque.write("kb/a.md", "a")
    declare(opaque, inputs=["!notes.md", "misspelt/*"])
    assert opaque.build() == 4
    opaque.write("notes.md", "a")
    assert opaque.build() == 0
    opaque.write("other.md", "a")
    assert opaque.build() == 4
    declare(opaque, inputs=["kb/*"])
    assert opaque.build() == 4
    opaque.write("other.md", "b")
    assert opaque.build() == 0
    opaque.write("kb/a.md", "b")
    assert opaque.build() == 4


@needs_node
def test_a_node_program_its_modules_its_packages_and_its_variables(project):
    project.write("package.json", "{}")
    project.write("node_modules/tone/package.json", '{"version": "1.0.0"}')
    project.write("lib.js", "const {SUFFIX} = process.env; exports.word = 'old' + (SUFFIX ?? '');")
    main = """
        const need = (name) => process.env[name] ?? "";
        require("fs").appendFileSync(process.env.CALL_LOG, "call\\n");
        console.log(JSON.stringify(require("./lib.js").word + need("TONE")));
    """
    project.write("bot.js", main)
    project.system(command=["node", "bot.js"])
    assert project.build() == 4
    project.edit("lib.js", "old", "new")
    assert project.build() == 4
    project.env |= {"UNREAD": "1", "GITHUB_RUN_ID": "7"}
    assert project.build() == 0
    for name in ("TONE", "SUFFIX"):
        project.env[name] = "!"
        assert project.build() == 4
    assert project.outputs()["c0"] == "new!!"
    project.edit("node_modules/tone/package.json", "1.0.0", "2.0.0")
    assert project.build() == 4
    assert "the packages in node_modules changed" in project.said


def test_a_python_program_whose_library_is_upgraded(project):
    install(site := virtualenv(project), "tone", "1.0", "WORD = 1")
    project.write("main.py", "import calls, tone; calls.called(); print(tone.WORD)")
    project.system(command=[".venv/bin/python", "main.py"], inputs=["*.py"])
    assert (project.build(), project.build()) == (4, 0)
    install(site, "tone", "2.0", "WORD = 2")
    assert project.build() == 4


def test_a_library_that_is_only_looked_for_makes_nothing_opaque(project):
    project.write("duckdb.py", "raise ImportError")
    project.app("return given", "try:\n    import duckdb\nexcept ImportError:\n    pass")
    assert project.build() == 4
    project.write("notes.md", "a")
    assert project.build() == 0


def test_only_an_imported_module_goes_by_its_syntax_tree(project):
    project.write("rules.py", "# Be kind.")
    script(project, 'echo "$given"', inputs=["rules.py"])
    assert project.build() == 4
    project.write("rules.py", "# Be curt.")
    assert project.build() == 4
    project.app("os.system('true'); return given")
    project.system()
    assert project.build() == 4
    project.edit("app.py", "def answer", "# A remark.\ndef answer")
    assert project.build() == 0
    project.write("rules.py", "# Be brief.")
    assert project.build() == 4


def test_what_the_step_writes_itself_is_accepted_unless_git_tracks_it(project):
    project.git("init", "--quiet")
    project.write("index/store", "built")
    script(project, 'echo query >> index/store; echo x > "index/$given"; echo "$given"')
    assert (project.build(), project.build()) == (4, 0)
    project.cases(5)
    assert (project.build(), project.build()) == (1, 0)
    project("clean", "--keep", "1", code=0)
    assert project.build() == 0
    project.write("index/store", "built again")
    assert project.build() == 5
    project.commit()
    project.cases(6)
    assert project.build() == 1
    assert 'inputs: ["!index/store"]' in project.said
    assert project.build() == 6


@pytest.mark.parametrize("kind", ["command", "subprocess"])
def test_a_tracked_file_edited_and_put_back_during_a_build_is_never_reused(project, kind):
    project.git("init", "--quiet")
    project.write("p.md", "1")
    wait = f"while [ ! -e {project.root.parent}/go$given ]; do sleep 0.01; done; cat p.md"
    if kind == "command":
        script(project, wait)
    else:
        project.app(f"return int(os.popen(f'given={{given}}; {wait}').read())")
    project.cases(2)
    project.config(concurrency={"system": 1})
    project.commit()
    process = project.start("build")
    for number, text in enumerate("21"):
        project.wait_for_calls(number + 1)
        project.write("p.md", text)
        project.write(f"../go{number}", "")
    wait_until(lambda: process.poll() is not None)
    assert "p.md changed during the build" in project.finish(process)
    project.build()
    assert project.outputs() == {"c0": 1, "c1": 1}


def test_a_declared_store_that_rewrites_itself_gets_advice_that_works(project):
    project.write("kb/a.md", "a")
    project.write("index/store", "built")
    body = 'echo query >> index/store; echo "$given"'
    script(project, body, inputs=["index/**"])
    project.build(code=5)
    assert 'add "!index"' in project.said
    script(project, body, inputs=["kb/**", "!index"])
    assert (project.build(), project.build()) == (4, 0)


def test_an_opaque_evaluator_has_inputs_of_its_own(project):
    grader = """
        import os
        from calls import called
        def grade(case):
            called("judge")
            return os.popen("cat rules.txt").read() == "lenient"
    """
    project.write("grader.py", grader)
    project.write("rules.txt", "lenient")
    graded = {"type": "python", "criterion": "same", "callable": "grader:grade"}
    project.config(evaluators=[graded])
    project.policy({"max_lost": 0}, file="compare.yaml")
    assert project.build() == 8
    project.app("return given + 0")
    project("run", "--baseline", "latest", code=0)
    project.calls()
    project.write("rules.txt", "strict")
    assert "rules.txt changed" in project("run", "--baseline", "latest", code=2)
    assert project.build() == 4
    project.config(evaluators=[graded | {"inputs": ["rules.txt"]}])
    assert project.build() == 4
    project.write("notes.md", "a")
    assert project.build() == 0
    project.write("rules.txt", "lenient")
    assert project.build() == 4


def test_what_the_system_leaves_out_still_counts_for_an_evaluator_that_only_reads_it(project):
    grader = """
        import os
        from calls import called
        def grade(case):
            called("judge")
            with open("data/memo.txt", "a+") as memo:
                memo.write("seen")
            return open("data/rules.txt").read() == os.getenv("TONE")
    """
    project.write("grader.py", grader)
    project.write("data/rules.txt", "a")
    project.system(inputs=["!data"], env=["!TONE"])
    project.config(evaluators=[SAME, {"type": "python", "callable": "grader:grade"}])
    assert (project.build(), project.build()) == (8, 0)
    project.write("data/rules.txt", "b")
    assert project.build() == 4
    project.env["TONE"] = "b"
    assert project.build() == 4


def test_an_unchanged_run_reads_no_large_file_again(project):
    project.write("model.bin", b"x" * 1_000_000)
    project.write("weights.bin", b"y" * 1_000_000)
    script(project, 'echo "$given"')
    project.build()
    project.build()
    watch = (
        "import sys, oloproof.cli; opened = []; "
        "sys.addaudithook(lambda event, args: event == 'open' and opened.append(str(args[0]))); "
        "oloproof.cli.main(['build'], standalone_mode=False); print(opened)"
    )
    for inputs in ([], ["*.bin"]):
        script(project, 'echo "$given"', inputs=inputs)
        project.build()
        done = subprocess.run(
            [sys.executable, "-c", watch], cwd=project.root, env=project.env, capture_output=True
        )
        assert b"4 hit/0 miss" in done.stdout
        assert b".bin'" not in done.stdout
