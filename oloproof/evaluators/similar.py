"""How close an output is in meaning to a reference: the cosine of their embeddings."""

import math
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from oloproof.config.document import Section
from oloproof.config.settings import SimilarSettings, typed
from oloproof.config.workspace import Workspace
from oloproof.core.records import Case, Failure, Outcome, Usage
from oloproof.core.values import ABSENT, as_text, brief
from oloproof.evaluators.base import AsyncEvaluator, Judge, ReadsFields, Unjudgeable
from oloproof.graph.actions import Answer
from oloproof.providers.model import Model
from oloproof.worker.calls.tape import CURRENT_TAPE
from oloproof.worker.runtime import Runtime

if TYPE_CHECKING:
    from oloproof.providers.embedder import Embed


class Similar(ReadsFields, AsyncEvaluator):
    """The `similar` evaluator."""

    options = typed(SimilarSettings)

    paid = True
    sees_secrets = False
    sees_key_order = True

    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        if section["provider"] == "anthropic":
            raise section.error("provider", "Anthropic has no embeddings", "Name another provider.")
        if "value" in section:
            section.one_of("value", "expected_field")
        self._model = Model(section, workspace)
        self.range = (-1, 1)
        self.reads = ("output",) if "value" in section else ("expected", "output")

    @property
    def is_observed(self) -> bool:
        return True

    def models(self) -> Sequence[Model]:
        return [self._model]

    def settings(self) -> dict[str, Any]:
        return super().settings() | self._model.expanded_settings()

    def applies(self, case: Case) -> bool:
        return bool(self._references(case))

    @asynccontextmanager
    async def connect(self, runtime: Runtime) -> AsyncIterator[Judge]:
        from oloproof.providers.embedder import open_embedder
        from oloproof.worker.calls.own import OwnCalls

        own = OwnCalls(self.replay, self.workspace.secrets)
        async with open_embedder(self.section, self.workspace, runtime.retrier, own.send) as embed:
            yield lambda answer: self.chosen_for(answer)._judge(embed, answer)

    async def _judge(self, embed: "Embed", answer: Answer) -> Outcome:
        try:
            texts = [*self._references(answer.case), _text(self.actual(answer))]
        except Unjudgeable as error:
            return error.outcome()
        if not texts[-1]:
            return Outcome(-1.0, note=f"{self.subject} is empty")
        tape, vectors = CURRENT_TAPE.get(), []
        usage: tuple[Usage, ...] = ()
        for text in texts:
            start, embedded = tape.position, await embed(text)
            usage += embedded.usage
            if embedded.failure is not None:
                tape.reject(start, by_user=False)
                return embedded._replace(value=None, usage=usage)
            vectors.append(embedded.value)
        scores = [each for v in vectors[:-1] if (each := _cosine(v, vectors[-1])) is not None]
        if len(scores) < len(vectors) - 1:
            tape.reject(0, by_user=False)
            hint = "One is all zeros, or their lengths differ. Check `model`."
            failure = Failure("the two embeddings cannot be compared", hint=hint)
            return Outcome(failure=failure, usage=usage)
        score, nearest = max(zip(scores, texts, strict=False))
        return Outcome(score, note=f"compared with {brief(nearest)}", usage=usage)

    def _references(self, case: Case) -> list[str]:
        """Of a list of them, the nearest counts."""
        given = self.options.value if "value" in self.section else self.expected(case)
        return [*filter(None, map(_text, given if isinstance(given, list) else [given]))]


def _text(value: Any) -> str:
    return "" if value is ABSENT or value is None else as_text(value).strip()


def _cosine(one: Sequence[float], other: Sequence[float]) -> float | None:
    lengths = math.hypot(*one) * math.hypot(*other)
    if len(one) != len(other) or not 0 < lengths < math.inf:
        return None
    # Rounded, so that equal texts meet a threshold of 1.
    return round(math.fsum(a * b for a, b in zip(one, other, strict=True)) / lengths, 12)
