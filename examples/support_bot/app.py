"""Routes a support question by the first keyword that it holds."""

ROUTES = {
    "refund": ("refund", "money back"),
    "shipping": ("parcel", "deliver", "tracking"),
    "account": ("password", "log in", "email address"),
}


def answer(ticket: dict[str, str]) -> dict[str, str]:
    question = ticket["question"].lower()
    label = next(
        (name for name, keys in ROUTES.items() if any(k in question for k in keys)), "other"
    )
    return {"label": label, "reply": f"I have passed this to our {label} team."}
