"""Steps for tests in which a branch is compared with main."""

import shutil

import pytest

from tests.support.project import script

AGAINST_MAIN = ("run", "--baseline", "git:main")
either_cache = pytest.mark.parametrize("cached", [False, True], ids=["cold", "main cached"])
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")


def branch(repo, cached):
    repo.commit()
    if cached:
        repo.build()
    repo.git("switch", "--quiet", "--create", "change")


def held(repo, *words, options=()):
    done = repo(*AGAINST_MAIN, *options, code=3)
    for each in ("baseline_not_isolated", *words):
        assert each in done
    return done


def add_to_system(repo, **settings):
    repo.config(system=repo.settings["system"] | settings)


def knowledge(repo, cases, store="index"):
    """Write kb/ for so many cases, and build the store from it."""
    for folder in ("kb", store):
        shutil.rmtree(repo.root / folder, ignore_errors=True)
        for number in range(cases):
            repo.write(f"{folder}/{number}", str(number))


def answer_from(repo, kind, store="index"):
    if kind == "command":
        script(repo, f'cat {store}/"$given" 2>/dev/null || echo null')
    elif kind == "subprocess":
        repo.app(f"return os.popen(f'cat {store}/{{given}}').read() and given")
    else:
        repo.app(f"return given if os.path.exists(f'{store}/{{given}}') else None")
