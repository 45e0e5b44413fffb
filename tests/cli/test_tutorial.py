"""The simulated-users tutorial, by its own commands."""

import re
import shlex
import shutil
import subprocess
import sys

from tests.support.project import Project, stand_in


def test_the_tutorial(empty, tmp_path):
    empty("init", "--example", "simulated-users", code=0)
    blocks = re.findall(r"```sh\n(.*?)```", (empty.root / "README.md").read_text(), re.DOTALL)
    commands = iter("".join(blocks).splitlines())
    assert next(commands) == "python user_server.py --port 8797 &"

    def step(code=0):
        program, *arguments = shlex.split(next(commands))
        if program == "oloproof":
            done = empty(*arguments, code=code)
            return re.sub(" +│", " │", done.text)
        program = sys.executable if program == "python" else program
        return subprocess.check_output([program, *arguments], cwd=empty.root, text=True)

    with stand_in(empty, "user_server.py") as empty.env["USER_MODEL_URL"]:
        said = step(code=3)
        assert said.count("│ INSUFFICIENT_EVIDENCE │ simulated_user_not_validated │") == 2
        assert re.findall(r"(\d+) / 30 observed", said) == ["30", "22", "22", "18"]
        assert "│ goal_reached │ 73.3% │ [54.1%, 87.8%] │" in said
        assert "goal_within_3_turns" in said
        assert 'turn 3  ◀ no_promises: the answer holds "guarantee"' in step()
        said = empty("simulated-users", "latest", code=0)
        assert "  Realism: no conversation has been drawn and labelled yet.\n" in said
        assert "  Not validated: nothing labelled yet, against a bar of 80.0%.\n" in said
        assert "  How the simulated conversations ended: goal_reached 73%, user_left 27%\n" in said
        assert "3 [3, 4]" in said

        said = [step(), step(), step()][-1]
        realism = (
            "29 of 30 drawn conversations labelled realistic (30 labelled), [82.8%, 99.9%] at 95%"
        )
        assert (
            f"  Realism: {realism}\n  Validated: the lower bound clears the bar of 80.0%." in said
        )

        said = step(code=1)
        assert "no-promises: FAIL (observed_failures_exceed_limit)" in said
        assert "resolved: INSUFFICIENT_EVIDENCE (interval_overlaps_threshold)" in said

        assert "Gate: ALLOW (exit 0)" in [step(), step()][-1]
        said = step()
        assert (
            "goal_reached: +26.7 points [+6.3, +45.9] · 30 paired · 0 missing · 0 excluded" in said
        )
        assert "  resolves-more  goal_reached  superiority  PASS  difference_above_zero" in said
        empty.edit(
            "compare.yaml", "rules:", "difference_method: bounded_paired_difference@1\nrules:"
        )
        assert "[+1.2, +54.1]" in empty("compare", "latest", "latest~1", code=0)

        said = [step(), step()][-1]
        assert "│ user messages │ 3 [3, 3] │ 5 [4, 5] │" in said
        assert "user message length" in said
        assert next(commands, None) is None

        clone = Project(tmp_path / "clone", empty.log)
        shutil.copytree(empty.root, clone.root, ignore=lambda *_: [".oloproof"], dirs_exist_ok=True)
        clone("run", code=0, env=empty.env)

        empty.edit("oloproof.yaml", "model: stand-in", "model: another")
        assert "simulated_user_not_validated" in empty("run", code=3)
        assert "its simulated user differs" in empty("compare", "latest", "latest~2", code=2)
