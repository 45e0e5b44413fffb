"""Several clones of one repository, which share a team cache."""

from tests.calls.apps import CLIENT, KEY, code, questions
from tests.support.project import Project


def asking_project(project, vendor, remote):
    """Six cases that each ask the vendor one question, committed to main."""
    project.env |= {"OPENAI_BASE_URL": f"{vendor.url}/v1", "OPENAI_API_KEY": KEY}
    project.write("client.py", CLIENT)
    code(project, "return ask(given)")
    project.cases(questions(6))
    project.config(evaluators=[{"type": "contains", "criterion": "same"}], cache={"remote": remote})
    project.system(replay="all")
    project.policy({"max_failures": 0})
    project.policy({"max_lost": 0}, file="compare.yaml")
    project.git("init", "--quiet", "--initial-branch=main")
    project.commit()
    return project


def clone(project, name):
    made = Project(project.root.parent / name / "checkout", project.log)
    made.git("clone", "--quiet", str(project.root), ".")
    made.env, made.settings = dict(project.env), dict(project.settings)
    return made


def share_main_and_gate_a_branch(ci, vendor, readers_env=()):
    ci("run", code=0)
    assert "Pushed 12 results and 6 model calls" in ci("cache", "push", code=0)
    assert "nothing new" in ci("cache", "push", code=0)
    laptop = clone(ci, "laptop")
    laptop.env.update(readers_env)
    vendor.paid()
    assert "execution 6 hit/0 miss" in laptop("run", code=0)
    assert (vendor.paid(), laptop.outputs()) == ([], ci.outputs())
    code(laptop, "return ask(given + '?' * (given == 'Q3'))")
    laptop("run", "--baseline", "git:main", code=0)
    assert len(vendor.paid()) == 1
    return laptop
