"""The types of evaluator. A new one is a module, a row here and a branch in the schema."""

from oloproof.evaluators.absolute_error import AbsoluteError
from oloproof.evaluators.base import Evaluator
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
from oloproof.evaluators.json_schema import JsonSchema
from oloproof.evaluators.python import PythonEvaluator
from oloproof.evaluators.regex import Regex
from oloproof.evaluators.rubric_judge import RubricJudge

TYPES: dict[str, type[Evaluator]] = {
    "contains": Contains,
    "conversation_completed": Completed,
    "conversation_judge": ConversationJudge,
    "every_turn": EveryTurn,
    "exact_match": ExactMatch,
    "expression": ExpressionCheck,
    "goal_reached": GoalReached,
    "json_schema": JsonSchema,
    "python": PythonEvaluator,
    "predictive_absolute_error": AbsoluteError,
    "regex": Regex,
    "rubric_judge": RubricJudge,
    "turns_to_goal": TurnsToGoal,
}
