"""What is shipped. install.sh does the slower part, in clean environments."""

import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import zipfile

from tests.support.data import REPOSITORY

POSIX_ONLY = re.compile(
    r"\bimport (fcntl|resource|termios|pwd|select)\b|FdStream|pass_fds|start_new_session"
    r"|os\.(killpg|fork|register_at_fork|set_blocking|pread|nice|get\w*uid)\(|os\.O_ACCMODE"
    r"|signal\.(SIG(KILL|HUP|ALRM|VTALRM)|setitimer)"
)


def test_the_packages_hold_what_is_needed_and_nothing_that_git_ignores(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(
        REPOSITORY,
        source,
        ignore=shutil.ignore_patterns(
            ".apps", ".git", ".venv", ".bench", ".live", ".release", ".*_cache"
        ),
    )
    for name in (".env", "examples/starter/.env", "examples/http/.oloproof/evidence.db"):
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).write_text("private")
    subprocess.run([sys.executable, "-m", "hatchling", "build"], cwd=source, check=True)
    [wheel], [sdist] = (list(source.glob(f"dist/*.{kind}")) for kind in ("whl", "gz"))
    with zipfile.ZipFile(wheel) as unpacked, tarfile.open(sdist) as archive:
        shipped, names = unpacked.namelist(), archive.getnames()
    assert [n for n in shipped + names if re.search(r"\.env$|\.oloproof|__pycache__", n)] == []
    assert {
        "oloproof/py.typed",
        "oloproof/_data/schemas/openapi.yaml",
        "oloproof/_data/grammar/expression.lark",
        "oloproof/_data/examples/starter/oloproof.yaml",
        "oloproof/serve/templates/base.jinja",
    } <= set(shipped)
    assert any(name.endswith("/LICENSE") for name in shipped)


def test_calls_that_only_posix_has_are_in_one_module():
    found = [p for p in REPOSITORY.glob("oloproof/**/*.py") if POSIX_ONLY.search(p.read_text())]
    assert found == [REPOSITORY / "oloproof/core/posix.py"]


def test_the_version_and_shell_completion(project):
    assert re.fullmatch(r"oloproof \d+\.\d+\.\d+\n", project("--version", code=0).out)
    run_id = project("run", "--json", code=0).events[0]["run_id"]
    script = """
        eval "$(_OLOPROOF_COMPLETE=bash_source oloproof)"
        COMP_WORDS=(oloproof "$@") COMP_CWORD=$#
        _oloproof_completion oloproof
        echo "${COMPREPLY[@]}"
    """
    env = project.env | {"PATH": f"{sysconfig.get_path('scripts')}:{project.env['PATH']}"}
    for typed, offered in (
        ("exp", "explain experiment"),
        ("run --bas", "--baseline"),
        ("gate r", run_id),
    ):
        command = ["bash", "-c", script, "bash", *typed.split()]
        said = subprocess.check_output(command, cwd=project.root, env=env, text=True)
        assert said.strip() == offered
