"""The team's cache, in a folder. tests/apps/test_s3.py has it in a bucket."""

import gzip
import hashlib
import os
import shutil

import pytest
from ruamel.yaml import YAML

from tests.calls.apps import KEY, code, questions
from tests.support.buckets import credentials
from tests.support.project import script
from tests.support.server import STALL
from tests.support.teams import asking_project, clone, share_main_and_gate_a_branch


@pytest.fixture
def remote(tmp_path):
    return tmp_path / "remote"


@pytest.fixture
def ci(project, vendor, remote):
    return asking_project(project, vendor, str(remote))


def packs(remote):
    return sorted(remote.glob("test/*.pack"))


def pushed(project):
    project("run", code=0)
    project("cache", "push", code=0)
    return project


def test_a_fresh_clone_pays_only_for_what_it_changed_and_no_secret_is_shared(ci, vendor, remote):
    share_main_and_gate_a_branch(ci, vendor)
    code(ci, "return ask(f'{given} ' + HEADERS['Authorization']) + HEADERS['Authorization']")
    pushed(ci)
    assert [KEY.encode() in gzip.decompress(each.read_bytes()) for each in packs(remote)] == [
        False
    ] * 2


def test_a_pulled_result_is_checked_against_the_files_here(project, remote):
    script(project, "cat word.json")
    project.write("word.json", '"old"')
    project.config(cache={"remote": str(remote)})
    project.git("init", "--quiet")
    project.commit()
    pushed(project)
    same, edited = clone(project, "same"), clone(project, "edited")
    edited.write("word.json", '"new"')
    assert "execution 4 hit" in same("run")
    assert "execution 0 hit" in edited("run") and set(edited.outputs().values()) == {"new"}


def test_a_local_result_stays_unless_the_remote_is_preferred(ci, vendor):
    laptop = clone(ci, "laptop")
    laptop("run", code=0)
    own, theirs = laptop.outputs(), pushed(ci).outputs()
    assert own != theirs
    for options, wanted in (((), own), (("--prefer-remote",), theirs)):
        laptop("cache", "pull", *options, code=0)
        shutil.rmtree(laptop.root / ".oloproof/cache")
        for again in ((), ("--recheck",)):
            laptop("run", *again, code=0)
            assert laptop.outputs() == wanted
    ci("run", "--force", code=0)
    ci("cache", "push", code=0)
    (new := clone(ci, "new"))("run", code=0)
    assert new.outputs() == ci.outputs() != theirs


def test_eight_clones_that_push_at_once_lose_nothing(ci, vendor, remote):
    rows = questions(8)
    clones = [clone(ci, f"clone{n}") for n in range(8)]
    for each, row in zip(clones, rows, strict=True):
        each.cases([row])
        each("build", code=0)
    pushes = [(each, each.start("cache", "push")) for each in clones]
    assert [each.finish(process).code for each, process in pushes] == [0] * 8
    ci.cases(rows)
    assert (len(packs(remote)), "execution 8 hit/0 miss" in ci("run", code=0)) == (8, True)


def test_a_pack_that_is_cut_altered_malformed_unfinished_or_huge_is_not_trusted(ci, vendor, remote):
    pushed(ci)
    [pack] = packs(remote)
    whole = pack.read_bytes()
    pack.with_name(f"{pack.name}.0a1b.part").write_bytes(whole)  # What a killed push leaves.
    pack.write_bytes(whole[:-20])
    pack.with_name(f"{'a' * 64}.pack").write_bytes(whole)
    broken = gzip.compress(gzip.decompress(whole) + b'["reads",[["t",%d,"[]"]]]\n' % 2**70)
    pack.with_name(f"{hashlib.sha256(broken).hexdigest()}.pack").write_bytes(broken)
    with pack.with_name(f"{'b' * 64}.pack").open("wb") as huge:
        huge.truncate(10**10)
    said = clone(ci, "laptop")("run", code=0)
    assert "execution 0 hit" in said and "0 replayed, 6 paid" in said
    assert [
        said.text.count(why) for why in ("cut short or altered", "malformed", "over 500 MB")
    ] == [2, 1, 1]
    assert "Pushed 12 results" in ci("cache", "push", code=0)
    assert "execution 6 hit" in clone(ci, "later")("run", code=0)


def test_a_remote_that_hangs_costs_a_warning_and_an_unchanged_run_asks_it_nothing(project, serve):
    bucket = serve(lambda seen: STALL)
    project.env |= credentials(bucket.url, "reader")
    project.config(cache={"remote": "s3://team/oloproof"})
    assert "it gave no answer for 5 s" in project("run", code=0)
    assert bucket.taken()
    project("run", code=0)
    assert bucket.taken() == []


def test_an_unset_variable_costs_a_warning_and_a_password_in_the_url_is_not_shown(project):
    project.config(cache={"remote": "${TEAM_CACHE}"})
    assert "TEAM_CACHE is not set" in project("run", code=0)
    project.env["TEAM_CACHE"] = "nosuch://me:hunter2@127.0.0.1/cache"
    said = project("cache", "push", code=5)
    assert "cannot be used" in said and "hunter2" not in said


def test_what_prune_or_clean_dropped_is_pushed_or_pulled_again(ci, vendor, remote):
    pushed(ci)
    [pack] = packs(remote)
    (remote / "test/notes.txt").write_text("Not a pack.")
    os.utime(pack, (1e6, 1e6))
    assert "Deleted 1 pack" in ci("cache", "prune", "--days", "30", code=0)
    assert "Pushed 12 results" in ci("cache", "push", code=0)
    laptop = clone(ci, "laptop")
    code(laptop, "return given")
    laptop("run", code=0)
    assert "nothing new" in laptop("cache", "pull", code=0)
    laptop("clean", code=0)
    laptop.git("checkout", ".")
    assert "execution 6 hit" in laptop("run", code=0)


def test_a_services_run_at_a_clean_commit_is_a_baseline_for_the_team(project, serve, remote):
    service = serve(lambda seen: {"answer": seen.body})
    project.system(http={"url": service.url, "output_path": "answer", "version": "${DEPLOYED}"})
    project.config(cache={"remote": str(remote)})
    project.policy({"max_lost": 0}, file="compare.yaml")
    project.env["DEPLOYED"] = "1"
    project.git("init", "--quiet", "--initial-branch=main")
    project.commit()
    laptop = clone(pushed(project), "laptop")
    laptop.env["DEPLOYED"] = "2"
    service.respond = lambda seen: {"answer": seen.body % 3}
    assert "lost: c3" in laptop("run", "--baseline", "git:main", code=1)


def test_the_workflow_pushes_only_from_the_default_branch(project):
    project.config(cache={"remote": "s3://team/oloproof"})
    project("init", "--ci", "github", code=0)
    workflow = YAML(typ="safe").load(project.root / ".github/workflows/oloproof.yml")
    steps = {step.get("name"): step for step in workflow["jobs"]["gate"]["steps"]}
    share = steps["Share the results with the team"]
    assert "event_name == 'push'" in share["if"] and "cache push --all" in share["run"]
    assert "WRITE" in share["env"]["AWS_ACCESS_KEY_ID"] and "WRITE" not in str(
        steps["Build and decide"]
    )
    assert steps["Install oloproof"]["run"].endswith(" s3fs")


def test_samples_that_are_pushed_again_after_a_prune_do_not_outrank_newer_ones(ci, remote):
    runner = clone(pushed(ci), "runner")
    runner("run", code=0)
    [old] = packs(remote)
    ci("run", "--force", code=0)
    ci("cache", "push", code=0)
    old.unlink()
    assert "Pushed 12 results" in runner("cache", "push", code=0)
    (new := clone(ci, "new"))("run", code=0)
    assert new.outputs() == ci.outputs() != runner.outputs()


def test_preferring_the_remote_drops_what_was_built_on_replaced_samples(ci, vendor):
    laptop = clone(pushed(ci), "laptop")
    code(laptop, "return ask(given) + ''")
    laptop("run", code=0)
    ci("run", "--force", code=0)
    ci("cache", "push", code=0)
    vendor.paid()
    laptop("cache", "pull", "--prefer-remote", code=0)
    laptop("run", code=0)
    assert (laptop.outputs(), vendor.paid()) == (ci.outputs(), [])


def test_an_empty_remote_is_named_and_explain_says_that_a_build_will_pull(ci, remote):
    assert "A build pulls from it first" in ci("explain", code=0)
    assert f"the team's cache at {remote}/test is empty" in ci("run", code=0)
