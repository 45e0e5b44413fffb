import sys

from tests.support.project import is_running, script


def test_a_program_in_another_language_is_tracked_by_its_files_and_dotenv(project):
    script(project, 'echo log >&2; echo "$given"')
    assert "4 / 4 observed" in project("run", code=0)
    project.calls()
    project.write(".env", "ANY_KEY=only-a-secret")
    assert project.build() == 0
    assert "any file may matter" in project.said
    project.edit("bot.sh", "log", "more")
    assert project.build() == 4
    assert "bot.sh changed" in project.said
    project.write(".env", "MODEL=b")
    assert project.build() == 4


def test_exit_75_is_retried_and_each_other_ending_is_named(project):
    project.cases(5)
    script(
        project,
        """case $given in
        0) [ -e ../tried ] && echo 0 || { touch ../tried; exit 75; } ;;
        1) echo why >&2; exit 3 ;;
        2) echo plain words ;;
        3) sleep 999 & echo $! > ../pid; wait ;;
        4) sleep 999 & echo 4 ;;
        esac""",
        timeout_s=1,
    )
    assert project.build(code=5) == 6
    results = project.results()
    assert [r["status"] for r in results.values()] == ["OK", "ERROR", "ERROR", "TIMEOUT", "OK"]
    assert (results["c1"]["note"], results["c1"]["detail"]) == (
        "the command exited with status 3",
        "why\n",
    )
    assert "not JSON" in results["c2"]["note"]
    assert not is_running((project.root / "../pid").read_text().strip())


def test_large_input_flows_both_ways(project):
    project.cases([{"input": "é" * 500_000, "expected": "é" * 500_000}])
    project.system(command=["cat"])
    assert "1 / 1 observed" in project("run", code=0)


def test_there_is_no_shell(project):
    project.system(command=["echo 1 | cat"])
    assert "there is no program 'echo 1 | cat'" in project("run", code=2)


def test_text_output_is_stdout_as_it_is(project):
    project.cases(1)
    project.system(command=[sys.executable, "-c", "print('007 é')"], output="text")
    project.build()
    assert project.outputs() == {"c0": "007 é\n"}
