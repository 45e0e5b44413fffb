def get_assert(output, context):
    return len(output) == context["vars"]["n"]


def graded(output, context):
    return {"pass": True, "score": 0.5, "reason": "half right"}
