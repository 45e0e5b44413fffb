"""The types of evaluator. A new one is a module, a row here and a branch in the schema.

`assertions` is made of these, and so the compiler adds it.
"""

from oloproof.evaluators import classifier, retrieval
from oloproof.evaluators.absolute_error import AbsoluteError
from oloproof.evaluators.base import Evaluator
from oloproof.evaluators.citations import CitationValidity
from oloproof.evaluators.command import CommandEvaluator
from oloproof.evaluators.contains import Contains
from oloproof.evaluators.conversations import (
    Completed,
    ConversationJudge,
    EveryTurn,
    GoalReached,
    TurnsToGoal,
)
from oloproof.evaluators.exact_match import ExactMatch
from oloproof.evaluators.expression import ExpressionCheck
from oloproof.evaluators.faithfulness import Faithfulness
from oloproof.evaluators.json_schema import JsonSchema
from oloproof.evaluators.pairwise_judge import PairwiseJudge
from oloproof.evaluators.python import PythonEvaluator
from oloproof.evaluators.regex import Regex
from oloproof.evaluators.rubric_judge import RubricJudge
from oloproof.evaluators.similar import Similar
from oloproof.evaluators.tool_calls import ToolCalls

TYPES: dict[str, type[Evaluator]] = {
    **dict.fromkeys(classifier.KINDS, classifier.Classifier),
    **dict.fromkeys(retrieval.MEASURES, retrieval.Retrieval),
    "citation_validity": CitationValidity,
    "command": CommandEvaluator,
    "contains": Contains,
    "conversation_completed": Completed,
    "conversation_judge": ConversationJudge,
    "every_turn": EveryTurn,
    "exact_match": ExactMatch,
    "expression": ExpressionCheck,
    "faithfulness": Faithfulness,
    "goal_reached": GoalReached,
    "json_schema": JsonSchema,
    "pairwise_judge": PairwiseJudge,
    "python": PythonEvaluator,
    "predictive_absolute_error": AbsoluteError,
    "regex": Regex,
    "rubric_judge": RubricJudge,
    "similar": Similar,
    "tool_calls": ToolCalls,
    "turns_to_goal": TurnsToGoal,
}
