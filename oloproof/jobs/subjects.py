"""What people's labels validate: one version of one judge."""

from collections.abc import Mapping

from oloproof.core.canonical import digest
from oloproof.core.file_state import ABSENT
from oloproof.evaluators.base import Evaluator
from oloproof.plan.targets import PlannedStep

_OF_ITS_OWN = ("module", "file", "dotenv", "env", "setting", "mentions")


def is_code_judge(step: PlannedStep) -> bool:
    return isinstance(step.action, Evaluator) and step.action.model_judged and step.action.runs_code


def subject_of(step: PlannedStep, traces: Mapping[str, int]) -> str:
    """A digest of the judge that labels validate.

    The step's identity lacks its threshold, and the code and the files that it was seen to read.

    Installed packages are left out, or a laptop's labels would seldom hold in CI.
    """
    reads = step.logs.reads(traces, assumed=True) if is_code_judge(step) else ()
    code = sorted({read for read in reads if read.kind in _OF_ITS_OWN and read.digest != ABSENT})
    if not (code or step.spec.threshold):
        return step.identity
    return digest([step.identity, step.spec.threshold, code])
