"""Typed views of the blocks of oloproof.yaml, so that mypy catches a misspelt key.

The schema remains the source of keys and defaults. A test checks each class against it.
"""

from functools import cached_property
from typing import Any, Protocol, TypeVar

from oloproof.config.document import Section
from oloproof.core.calls import ReplayPolicy


class Settings:
    """The base of the typed views.

    Each annotated name holds that key's value, or its default, or None.
    """

    def __init__(self, section: Section) -> None:
        for kind in type(self).__mro__:
            for key in getattr(kind, "__annotations__", ()):
                setattr(self, key, section[key])


class _HasSection(Protocol):
    section: Section


S = TypeVar("S", bound=Settings)


def typed(kind: type[S]) -> "cached_property[S]":
    """An attribute that gives its object's `section` as this kind of settings."""

    def read(owner: _HasSection) -> S:
        return kind(owner.section)

    return cached_property(read)


class SuiteSettings(Settings):
    """The top level of oloproof.yaml."""

    project: str
    dataset: str | list[str] | dict[str, Any]
    replicates: int
    slices: list[str]
    min_slice_support: int
    python: str | None
    env_file: str


class ConcurrencySettings(Settings):
    """The `concurrency` block."""

    system: int
    judge: int


class BudgetSettings(Settings):
    """The `budget` block."""

    model_calls: int | None
    tokens: int | None
    usd: float | None


class PriceSettings(Settings):
    """One item of `pricing`."""

    model: str
    input_per_mtok: float
    output_per_mtok: float
    cached_input_per_mtok: float | None


class QuantileSettings(Settings):
    """A metric of the type `quantile`."""

    id: str
    quantile: float
    source: str


class TriesSettings(Settings):
    """A metric of the type `pass_all` or `pass_any`."""

    id: str
    type: str
    of: str
    k: int


class AnswersSettings(Settings):
    """A system's `answers` block."""

    path: str
    id: str | None
    output: str | None
    artifacts: str | dict[str, str] | None
    encoding: str | None


class AlertSettings(Settings):
    """The `alerts` block."""

    baseline: str | None
    min_drop: float
    webhook_env: str | None


class InputSettings(Settings):
    """What a step declares that it reads. Blocks that cannot declare anything give None."""

    inputs: list[str] | None
    env: list[str] | None


class ReplaySettings(Settings):
    """A block's settings for replaying model calls."""

    replay: str
    replay_also: list[str] | None

    @property
    def policy(self) -> ReplayPolicy:
        return ReplayPolicy(self.replay, tuple(self.replay_also or ()))


class CodeSettings(Settings):
    """A block that runs a function or a program."""

    callable: str
    command: list[str]
    timeout_s: float


class SystemSettings(CodeSettings):
    """The `system` block."""

    name: str
    config: dict[str, Any] | None
    code_paths: list[str] | None
    simulated_user: dict[str, Any] | None
    output: str


class PrepareSettings(CodeSettings):
    """One item of `prepare`."""

    name: str
    external: bool
    needs: list[str]
    incremental: bool


class HttpSettings(Settings):
    """A system's `http` block."""

    url: str
    method: str
    body: Any
    output_path: str | None
    usage: dict[str, str] | None
    artifacts: dict[str, str] | None
    stream: dict[str, str] | None
    timeout_s: float
    max_attempts: int


class StartSettings(Settings):
    """The `start` block of an `http` system."""

    command: list[str]
    ready: str | None


class EndpointSettings(Settings):
    """Where a model's API is."""

    provider: str
    api_key_env: str | None
    timeout_s: float


class ModelSettings(EndpointSettings):
    """A model and its sampling settings."""

    model: str
    temperature: float | None
    max_tokens: int | None
    params: dict[str, Any] | None


class ChatSettings(Settings):
    """A system's `chat` block."""

    prompt: str | None
    prompt_file: str
    system_prompt: str | None
    messages: list[Any] | str | None
    tools: list[Any] | str | None
    template: str | None


class SimulatedUserSettings(Settings):
    """The `simulated_user` block."""

    max_turns: int
    instructions: str | None
    persona_field: str


class EvaluatorSettings(Settings):
    """The keys that every evaluator has."""

    type: str
    criterion: str | None
    where: str | None
    on_execution_error: str
    requires: list[str] | None
    range: list[float] | None
    tolerance: float | None
    threshold: float | None


class FieldSettings(EvaluatorSettings):
    """An evaluator that reads one field of the output."""

    field: str | None
    expected_field: str | None


class ExactMatchSettings(FieldSettings):
    """An `exact_match` evaluator."""

    value: Any
    strip: bool
    casefold: bool


class ContainsSettings(FieldSettings):
    """A `contains` evaluator."""

    value: Any
    match: str
    casefold: bool


class AssertionsSettings(EvaluatorSettings):
    """An `assertions` evaluator."""

    allow_code: bool


class RegexSettings(FieldSettings):
    """A `regex` evaluator."""

    pattern: str
    pass_if: str


class JsonSchemaSettings(FieldSettings):
    """A `json_schema` evaluator."""

    check_formats: bool
    embedded: bool


class AbsoluteErrorSettings(FieldSettings):
    """A `predictive_absolute_error` evaluator."""

    target_range: list[float]


class ClassifierSettings(FieldSettings):
    """An evaluator of predicted labels."""

    positive: Any


class SimilarSettings(FieldSettings):
    """A `similar` evaluator."""

    value: str | None


class RetrievalSettings(EvaluatorSettings):
    """An evaluator of a ranking, such as `recall`."""

    k: int | None
    retrieved: str
    relevant: str


class CitationSettings(EvaluatorSettings):
    """A `citation_validity` evaluator."""

    citations: str
    retrieved: str
    require_citations: bool


class FaithfulnessSettings(EvaluatorSettings):
    """A `faithfulness` evaluator."""

    field: str | None
    context: str | None


class ToolCallSettings(EvaluatorSettings):
    """A `tool_calls` evaluator."""

    actual: str
    expected_field: str | None
    match: str
    arguments: str
    forbidden: list[Any] | None
    max_calls: int | None
    max_repeats: int | None


class CodeEvaluatorSettings(EvaluatorSettings):
    """A `python` or `command` evaluator."""

    config: dict[str, Any] | None
    model_judge: bool


class ExpressionSettings(EvaluatorSettings):
    """An `expression` evaluator."""

    check: str | None
    score: str


class RubricSettings(EvaluatorSettings):
    """A judge that has a rubric."""

    rubric_text: str | None
    show: list[str] | None


class TurnsToGoalSettings(EvaluatorSettings):
    """A `turns_to_goal` evaluator."""

    max_turns: int


class EveryTurnSettings(EvaluatorSettings):
    """An `every_turn` evaluator."""

    contains: list[str] | None
    not_contains: list[str] | None
    regex: str | None
    not_regex: str | None
    max_chars: int | None
    casefold: bool


class GatewaySettings(Settings):
    """The `gateway` block."""

    hosts: list[str]
    quality_sample: float
    auto_rollback: bool
    fallback_after_s: float | None


class GatewayKeySettings(Settings):
    """One item of `gateway.keys`."""

    user: str
    key_env: str
    role: str
