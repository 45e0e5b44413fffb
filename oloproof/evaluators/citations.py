"""Checks that an answer cites only documents that the model was given."""

from oloproof.config.document import Section
from oloproof.config.settings import CitationSettings, typed
from oloproof.config.workspace import Workspace
from oloproof.core.records import Outcome
from oloproof.evaluators.base import Check
from oloproof.evaluators.documents import found_by, given_to_the_model, ids_in, listed
from oloproof.graph.actions import Answer

_RECORD_THEM = (
    'Call current_case().artifact("citations/v1", {"ids": […]}) in the system, or say where they '
    "are, as in `citations: output.citations`."
)


class CitationValidity(Check):
    """The `citation_validity` evaluator."""

    options = typed(CitationSettings)

    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        self.criterion = self.options.criterion or "citations_valid"
        self._citations = self.expression(self.options.citations)
        self._retrieved = (
            self.expression(self.options.retrieved) if "retrieved" in section else None
        )

    def check(self, answer: Answer) -> Outcome:
        self.require_observed(scope := answer.scope())
        cited = ids_in(found_by(self._citations, scope, "citations", _RECORD_THEM), "citations")
        if not cited:
            return Outcome(not self.options.require_citations, note="it cites nothing")
        if self._retrieved is None:
            given = ids_in(given_to_the_model(scope, "retrieved"), "retrieved")
        else:
            given = ids_in(found_by(self._retrieved, scope, "retrieved"), "retrieved")
        if invented := [name for name in cited if name not in given]:
            return Outcome(
                False, note=f"it cites {listed(invented)}, and was given {listed(given)}"
            )
        return Outcome(True)
