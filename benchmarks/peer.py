"""The same work under pydantic-evals, with no progress bar and no table of cases."""

import json
import sys

import tasks
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected

system, concurrency = sys.argv[1], int(sys.argv[2])
with open("cases.jsonl") as file:
    rows = map(json.loads, file)
    cases = [Case(name=r["id"], inputs=r["input"], expected_output=r["expected"]) for r in rows]

if system.startswith("http:"):
    import httpx

    limits = httpx.Limits(max_connections=concurrency)
    client = httpx.AsyncClient(limits=limits, timeout=30)

    async def task(given: str) -> str:
        return (await client.post(system, json=given)).json()
else:
    task = getattr(tasks, system)

dataset = Dataset(name="bench", cases=cases, evaluators=[EqualsExpected()])
report = dataset.evaluate_sync(task, max_concurrency=concurrency, progress=False)
assert len(report.cases) == len(cases)
print(report.averages().assertions)
