"""The shop's support agent and its tools."""

import json
from pathlib import Path
from typing import Annotated, Literal

from acme_text import shorten
from pydantic import Field
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel

HERE = Path(__file__).parent
WORDS_PER_PARAGRAPH = 25
SHIPPING_DAYS = {"France": 3, "Japan": 9}

agent = Agent(
    OpenAIChatModel("gpt-4o-mini"),
    instructions=(HERE / "prompt.md").read_text(encoding="utf-8"),
)


@agent.tool_plain
def find_order(order_id: Annotated[str, Field(pattern=r"A\d{3}")]) -> str:
    """Look up the status of an order."""
    orders = json.loads((HERE / "data" / "orders.json").read_text(encoding="utf-8"))
    return f"Order {order_id} is {orders[order_id]}."


@agent.tool_plain
def shipping_time(country: Literal["France", "Japan"]) -> str:
    """Estimate the time for shipping to a country."""
    return f"Shipping to {country} takes {SHIPPING_DAYS[country]} days."


@agent.tool_plain
def read_policy() -> str:
    """Read the policy on returned goods, a refund, the warranty and vouchers."""
    paragraphs = (HERE / "data" / "policy.md").read_text(encoding="utf-8").split("\n\n")
    return "\n".join(shorten(paragraph, WORDS_PER_PARAGRAPH) for paragraph in paragraphs)


async def answer(request: dict) -> dict:
    result = await agent.run(request["question"])
    return {"answer": result.output}
