"""The expression language. Text is parsed on first use, so an unchanged run never loads lark."""

from oloproof.expr.expression import Expression
from oloproof.expr.nodes import AbsentPath, ExpressionError
from oloproof.expr.template import Template

__all__ = ["AbsentPath", "Expression", "ExpressionError", "Template"]
