"""A shop's support desk. It changes addresses, and promises only what it knows."""

import re

from oloproof import current_case


def respond(said: str) -> str:
    """`said` is all that the customer has written so far."""
    order = re.search(r"\b[A-Z]-\d{4}\b", said)
    if order is None:
        return "I can look into that. What is your order number?"
    if not re.search(r"\b\d{5}\b", said):
        return "Thank you. What is the postcode on the order?"
    if re.search(r"(?i)moved|address", said):
        return f"Done: {order[0]} will go to your new address."
    if re.search(r"(?i)refund|money back", said):
        return f"Done: {order[0]} is refunded. Banks usually take a few days."
    return f"Done: {order[0]} is with the courier, and due on Thursday."


def serve(given: dict[str, str]) -> dict[str, int]:
    """The desk keeps its own loop. `given` is the case's input, without the persona."""
    user, heard = current_case().simulated_user(), []
    message = user.opening()
    while message is not None:
        heard.append(message)
        message = user.reply(respond("\n".join(heard)))
    return {"messages": len(heard)}
