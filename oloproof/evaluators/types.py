"""The types of evaluator. A new one is a module, a row here and a branch in the schema.

A type's module is imported only if a suite uses it, since every command would wait for the rest.
"""

from importlib import import_module

from oloproof.evaluators.base import Evaluator

TYPES = {
    "assertions": "assertions.verdict:Assertions",
    "average_precision": "retrieval:Retrieval",
    "citation_validity": "citations:CitationValidity",
    "command": "command:CommandEvaluator",
    "contains": "contains:Contains",
    "conversation_completed": "conversations:Completed",
    "conversation_judge": "conversations:ConversationJudge",
    "every_turn": "conversations:EveryTurn",
    "exact_match": "exact_match:ExactMatch",
    "expression": "expression:ExpressionCheck",
    "faithfulness": "faithfulness:Faithfulness",
    "goal_reached": "conversations:GoalReached",
    "hit_rate": "retrieval:Retrieval",
    "json_schema": "json_schema:JsonSchema",
    "mrr": "retrieval:Retrieval",
    "ndcg": "retrieval:Retrieval",
    "pairwise_judge": "pairwise_judge:PairwiseJudge",
    "precision": "retrieval:Retrieval",
    "predictive_absolute_error": "absolute_error:AbsoluteError",
    "predictive_correct": "classifier:Classifier",
    "predictive_f1": "classifier:Classifier",
    "predictive_macro_f1": "classifier:Classifier",
    "predictive_precision": "classifier:Classifier",
    "predictive_recall": "classifier:Classifier",
    "python": "python:PythonEvaluator",
    "recall": "retrieval:Retrieval",
    "regex": "regex:Regex",
    "rubric_judge": "rubric_judge:RubricJudge",
    "similar": "similar:Similar",
    "tool_calls": "tool_calls:ToolCalls",
    "turns_to_goal": "conversations:TurnsToGoal",
}


def class_of(name: str) -> type[Evaluator]:
    """The class of this type. An assertion such as `todo` has none, and gets the base class."""
    if name not in TYPES:
        return Evaluator
    module, _, attribute = TYPES[name].partition(":")
    found: type[Evaluator] = getattr(import_module(f"{__package__}.{module}"), attribute)
    return found
