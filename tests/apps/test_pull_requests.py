"""A pull request that breaks an application is blocked, and a harmless one passes."""

import pytest

from tests.apps import library
from tests.apps.bed import Agent, Rag, TypeScript, each_app

NOT_ISOLATED = "baseline_not_isolated"
each_cache = pytest.mark.parametrize("cached", [False, True], ids=["cold", "main_cached"])


def assert_held(done, borrowed):
    assert done.code == 3, done
    assert NOT_ISOLATED in done
    assert borrowed in done
    assert "shared:" in done


def assert_main_scores_fully(app):
    """Fails if the gate stored any of the branch's answers under main's keys."""
    app.return_to_main()
    app("run", code=0)
    assert app.failures() == set()


@each_cache
@pytest.mark.parametrize(
    ("kind", "edit", "lost"),
    [
        (Rag, "break_prompt", 8),
        (Agent, "break_prompt", 8),
        (Agent, "break_document", 1),
        (TypeScript, "break_prompt", 8),
        (TypeScript, "break_document", 1),
    ],
)
def test_a_break_loses_cases_when_the_baseline_is_isolated(checkout, kind, edit, lost, cached):
    app = checkout(kind, cached)
    app.branch()
    app.share()
    getattr(app, edit)()
    done = app.gate(code=1)
    assert "observed_losses_exceed_limit" in done
    assert f"0 gained, {lost} lost" in done
    assert_main_scores_fully(app)


@each_cache
@pytest.mark.parametrize(
    ("kind", "edit", "borrowed", "wrong"),
    [
        (Rag, "break_document", "index", {"hotel"}),
        (TypeScript, "break_code", "dist", {"backups", "discount", "support", "rate"}),
    ],
)
def test_a_break_in_an_ignored_output_is_held(checkout, kind, edit, borrowed, wrong, cached):
    app = checkout(kind, cached)
    app.branch()
    getattr(app, edit)()
    assert_held(app.gate(), borrowed)
    assert app.failures() == wrong
    assert_main_scores_fully(app)


@each_cache
@each_app
def test_a_breaking_upgrade_is_held_even_if_the_outputs_are_shared(checkout, kind, cached):
    app = checkout(kind, cached)
    app.branch()
    app.share()
    app.break_dependency()
    assert_held(app.gate(), app.manifest)
    assert app.failures()
    assert_main_scores_fully(app)


def test_a_held_baseline_stores_nothing_even_if_the_index_is_in_no_key(checkout):
    """With these inputs, main's key is the same whichever index its code reads."""
    app = checkout(Rag, cached=False)
    app.system(inputs=["kb/**", "!index"])
    app.commit()
    app.branch()
    app.break_document()
    assert_held(app.gate(), "index")
    assert_main_scores_fully(app)


@each_app
def test_a_harmless_edit_passes_and_a_cached_main_costs_nothing(checkout, model, kind):
    app = checkout(kind, cached=True)
    app.branch()
    app.share()
    app.reword_prompt()
    assert "observed_losses_within_limit" in app.gate(code=0)
    assert model.questions_paid() == sorted(app.questions().values())


@pytest.mark.parametrize("kind", [Rag, TypeScript])
def test_a_harmless_edit_is_held_until_the_outputs_are_shared(checkout, kind):
    app = checkout(kind, cached=False)
    app.branch()
    app.reword_prompt()
    assert_held(app.gate(), app.generated[0])
    app.share()
    assert "observed_losses_within_limit" in app.gate(code=0)


@each_app
def test_a_compatible_upgrade_passes_once_its_manifest_is_shared(checkout, kind):
    app = checkout(kind, cached=False)
    app.branch()
    app.upgrade(library.COMPATIBLE)
    app.share(app.manifest)
    assert "observed_losses_within_limit" in app.gate(code=0)


@each_cache
@each_app
def test_a_readme_edit_passes_and_no_case_is_paid_twice(checkout, model, kind, cached):
    app = checkout(kind, cached)
    app.branch()
    app.write("README.md", "New words.")
    assert "observed_losses_within_limit" in app.gate(code=0)
    if cached:
        assert model.paid() == []
    else:
        assert model.questions_paid() == sorted(app.questions().values())
