"""With prepare steps, a fresh clone gates a pull request with no set-up and nothing shared."""

import shutil
from functools import cache

import pytest

from tests.apps import library
from tests.apps.bed import Agent, Rag, TypeScript, each_app


@pytest.fixture(scope="session")
def origin(model, tmp_path_factory):
    """Each application's repository with its prepare steps, after one run on main."""

    @cache
    def made(kind):
        app = kind(tmp_path_factory.mktemp(kind.name), model).create_with_prepare()
        app("run", code=0)
        assert app.failures() == set()
        return app

    return made


@pytest.fixture
def clone(origin, model, tmp_path):
    """A fresh clone on a new branch, as CI has it. If main is `cached`, .oloproof/ is restored."""

    def make(kind, cached):
        main, app = origin(kind), kind(tmp_path, model)
        app.git("clone", "--quiet", str(main.root), ".")
        if cached:
            shutil.copytree(main.root / ".oloproof", app.root / ".oloproof")
        app.branch()
        model.reset()
        return app

    return make


def delete_documents(app):
    (app.root / "kb/expenses.md").unlink()


def break_a_document(app):
    app.edit(app.document, app.fact, "under review")


def bump_the_dependency(app):
    app.edit(app.manifest, app.pin.format(library.CURRENT), app.pin.format(library.BREAKING))


def break_the_source(app):
    app.edit(*app.breaking_edit)


BREAKS = [
    (Rag, delete_documents, {"hotel", "meals", "receipts"}),
    (Rag, bump_the_dependency, None),
    (Rag, break_the_source, None),
    (Agent, break_a_document, {"warranty"}),
    (Agent, bump_the_dependency, None),
    (Agent, break_the_source, None),
    (TypeScript, break_a_document, None),
    (TypeScript, bump_the_dependency, None),
    (TypeScript, break_the_source, {"backups", "discount", "support", "rate"}),
]
# Each application also meets, with no cache, the break that its own build output would hide.
COLD = (0, 4, 7, 8)


@pytest.mark.parametrize(
    ("kind", "edit", "lost", "cached"),
    [*((*each, True) for each in BREAKS), *((*BREAKS[number], False) for number in COLD)],
)
def test_a_break_fails_with_the_lost_cases_named(clone, model, kind, edit, lost, cached):
    app = clone(kind, cached)
    edit(app)
    done = app.gate(code=1)
    [named] = [line.partition("lost: ")[2] for line in done.out.splitlines() if "lost: " in line]
    assert set(named.split(", ")) == (lost or app.failures())
    sides = 1 if cached else 2
    assert model.questions_paid() == sorted([*app.questions().values()] * sides)
    assert app.calls() == ["install"] * sides
    assert ("for the baseline" in done) != cached


@each_app
def test_a_harmless_change_passes_and_a_cached_main_runs_no_step(clone, model, kind):
    app = clone(kind, cached=True)
    app.write("README.md", "New words.")
    assert "Running" not in app.gate(code=0)
    assert model.paid() == []
    app.reword_prompt()
    app.edit(app.manifest, app.pin.format(library.CURRENT), app.pin.format(library.COMPATIBLE))
    done = app.gate(code=0)
    assert "observed_losses_within_limit" in done
    assert "for the baseline" not in done
    assert model.questions_paid() == sorted(app.questions().values())


def test_chroma_reruns_nothing_although_each_query_rewrites_it(clone, model):
    app = clone(Rag, cached=False)
    app("run", code=0)
    model.reset()
    assert "Running" not in app("run", code=0)
    assert model.paid() == []
    app.reword_prompt()
    assert "Running" not in app("run", code=0)
    assert len(model.paid()) == 2 * len(app.questions())  # One embedding and one chat for each.
