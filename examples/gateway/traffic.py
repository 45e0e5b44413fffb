"""Plays an application and its operator. It sends at most 3,000 requests, and then stops."""

import argparse
import json
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError
from urllib.request import Request, urlopen

ROUND, MOST_ROUNDS = 50, 29


def call(method: str, path: str, body: object = None) -> dict:
    headers = {"Authorization": f"Bearer {key}", "X-Oloproof-Confirm": "experiments"}
    data = None if body is None else json.dumps(body).encode()
    try:
        with urlopen(Request(f"{address}/v1/{path}", data, headers, method=method)) as reply:
            return json.load(reply)
    except HTTPError as error:
        if error.code != 400:
            sys.exit(json.load(error)["error"]["message"])
        return json.load(error)


def ask(_: int) -> None:
    question = f"What do {random.randint(2, 99)} items at ${random.randint(2, 99)} come to?"
    message = {"role": "user", "content": question}
    user = f"customer-{random.randrange(10**9)}"
    call(
        "POST", "chat/completions", {"model": "local/current", "messages": [message], "user": user}
    )


def start(kind: str, model: str, **more: object) -> str | None:
    routes = {"baseline": "current", "candidate": model}
    body = {side: {"provider": "local", "model": name} for side, name in routes.items()}
    made = call("POST", "experiments", {"type": kind, "name": f"{model} {kind}"} | body | more)
    if "error" in made:
        print(f"   Refused: {made['error']['message']}")
        return None
    print(f"   Started: {address}/live/{made['id']}")
    return f"experiments/{made['id']}"


def send_traffic(path: str, until: str, rounds: int = MOST_ROUNDS) -> None:
    with ThreadPoolExecutor(8) as pool:
        for _ in range(rounds):
            list(pool.map(ask, range(ROUND)))
            time.sleep(0.3)
            if (summary := call("GET", path)["summary"])[until]:
                break
    print(f"   Its candidate had {summary['candidate_samples']} requests. {summary['text']}")


def main() -> None:
    for earlier in call("GET", "experiments")["items"]:  # So that this can be run again.
        call("POST", f"experiments/{earlier['id']}/rollback")
    call("PUT", "constraints", {"max_cost_drop_without_validation": 0.5})

    print("1. A canary of a much cheaper model, untried")
    start("canary", "cheaper", traffic_pct=20)

    print("2. So a shadow first, whose answers no user sees")
    shadow = start("shadow", "cheaper")
    send_traffic(shadow, "would_validate")
    print(f"   Completed. {call('POST', f'{shadow}/complete')['summary']['text']}")

    print("3. The canary again")
    canary = start("canary", "cheaper", traffic_pct=20)
    send_traffic(canary, "regressed", rounds=2)
    call("POST", f"{canary}/complete")

    print("4. A canary of a model that gets totals wrong")
    canary = start("canary", "sloppy", traffic_pct=50)
    send_traffic(canary, "regressed")
    print(f"   Its status is {call('GET', canary)['status']}. See {address}/alerts")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("link", help="the sign-in link that `oloproof serve` printed")
    address, _, key = parser.parse_args().link.partition("/login?key=")
    if not key:
        parser.error("give the whole link, in quotes: it ends in /login?key=…")
    try:
        main()
    except OSError as error:
        sys.exit(f"{address} is not answering ({error}). Start `oloproof serve`.")
