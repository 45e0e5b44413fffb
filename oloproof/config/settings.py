"""Typed views of the blocks of oloproof.yaml, so that mypy catches a misspelt key.

The schema remains the source of keys and defaults. A test checks each class against it.
"""

from functools import cached_property
from typing import Any, Protocol, TypeVar

from oloproof.config.document import Section
from oloproof.core.calls import ReplayPolicy


class Settings:
    """Each annotated name holds that key's value, or its default, or None."""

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
    project: str
    dataset: str | list[str] | dict[str, Any]
    replicates: int
    slices: list[str]
    min_slice_support: int
    python: str | None
    env_file: str


class ConcurrencySettings(Settings):
    system: int
    judge: int


class BudgetSettings(Settings):
    model_calls: int | None
    tokens: int | None
    usd: float | None


class PriceSettings(Settings):
    model: str
    input_per_mtok: float
    output_per_mtok: float
    cached_input_per_mtok: float | None


class QuantileSettings(Settings):
    id: str
    quantile: float
    source: str


class TriesSettings(Settings):
    id: str
    type: str
    of: str
    k: int


class AnswersSettings(Settings):
    path: str
    id: str | None
    output: str | None
    artifacts: str | dict[str, str] | None
    encoding: str | None


class AlertSettings(Settings):
    baseline: str | None
    min_drop: float
    webhook_env: str | None


class InputSettings(Settings):
    """What a step declares that it reads. Blocks that cannot declare anything give None."""

    inputs: list[str] | None
    env: list[str] | None


class ReplaySettings(Settings):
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
    name: str
    config: dict[str, Any] | None
    code_paths: list[str] | None
    simulated_user: dict[str, Any] | None
    output: str


class PrepareSettings(CodeSettings):
    name: str
    external: bool
    needs: list[str]
    incremental: bool


class HttpSettings(Settings):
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
    command: list[str]
    ready: str | None


class EndpointSettings(Settings):
    provider: str
    api_key_env: str | None
    timeout_s: float


class ModelSettings(EndpointSettings):
    model: str
    temperature: float | None
    max_tokens: int | None
    params: dict[str, Any] | None


class ChatSettings(Settings):
    prompt: str | None
    prompt_file: str
    system_prompt: str | None
    messages: list[Any] | str | None
    tools: list[Any] | str | None
    template: str | None


class SimulatedUserSettings(Settings):
    max_turns: int
    instructions: str | None
    persona_field: str


class EvaluatorSettings(Settings):
    type: str
    criterion: str | None
    where: str | None
    on_execution_error: str
    requires: list[str] | None
    range: list[float] | None
    tolerance: float | None
    threshold: float | None


class FieldSettings(EvaluatorSettings):
    field: str | None
    expected_field: str | None


class ExactMatchSettings(FieldSettings):
    value: Any
    strip: bool
    casefold: bool


class ContainsSettings(FieldSettings):
    value: Any
    match: str
    casefold: bool


class AssertionsSettings(EvaluatorSettings):
    allow_code: bool


class RegexSettings(FieldSettings):
    pattern: str
    pass_if: str


class JsonSchemaSettings(FieldSettings):
    check_formats: bool
    embedded: bool


class AbsoluteErrorSettings(FieldSettings):
    target_range: list[float]


class ClassifierSettings(FieldSettings):
    positive: Any


class SimilarSettings(FieldSettings):
    value: str | None


class RetrievalSettings(EvaluatorSettings):
    k: int | None
    retrieved: str
    relevant: str


class CitationSettings(EvaluatorSettings):
    citations: str
    retrieved: str
    require_citations: bool


class FaithfulnessSettings(EvaluatorSettings):
    field: str | None
    context: str | None


class ToolCallSettings(EvaluatorSettings):
    actual: str
    expected_field: str | None
    match: str
    arguments: str
    forbidden: list[Any] | None
    max_calls: int | None
    max_repeats: int | None


class CodeEvaluatorSettings(EvaluatorSettings):
    config: dict[str, Any] | None
    model_judge: bool


class ExpressionSettings(EvaluatorSettings):
    check: str | None
    score: str


class RubricSettings(EvaluatorSettings):
    rubric_text: str | None
    show: list[str] | None


class TurnsToGoalSettings(EvaluatorSettings):
    max_turns: int


class EveryTurnSettings(EvaluatorSettings):
    contains: list[str] | None
    not_contains: list[str] | None
    regex: str | None
    not_regex: str | None
    max_chars: int | None
    casefold: bool


class GatewaySettings(Settings):
    hosts: list[str]
    quality_sample: float
    auto_rollback: bool
    fallback_after_s: float | None


class GatewayKeySettings(Settings):
    user: str
    key_env: str
    role: str
