"""The gateway's cost for each request, beside direct calls. See docs/performance.md."""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import httpx
from load import KEY, Load
from measure import OLOPROOF, Goals, kilobytes, process_stat, stand_in

ROUNDS, RATE, EACH_ROUND = 5, 50, 250


class Server:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.pid = process.pid
        self.url = next(line for line in process.stdout if "Sign in" in line).split()[-1]
        self.url = self.url.removesuffix("/login")

    def api(self, method: str, path: str, body: object = None) -> dict:
        headers = {"Authorization": f"Bearer {KEY}", "X-Oloproof-Confirm": "experiments"}
        reply = httpx.request(method, f"{self.url}/v1/{path}", json=body, headers=headers)
        return reply.raise_for_status().json()

    def experiment(self, kind: str, baseline: str, **more: object) -> str:
        models = {"baseline": baseline, "candidate": kind}
        routes = {side: {"provider": "p", "model": model} for side, model in models.items()}
        return (
            "experiments/" + self.api("POST", "experiments", {"type": kind} | routes | more)["id"]
        )

    def cpu_seconds(self) -> float:
        fields = process_stat(self.pid)
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self) -> float:
        return kilobytes(self.pid, "VmRSS") / 1024


@contextmanager
def serving(provider: str, judged: bool) -> Iterator[Server]:
    service = {"provider": "openai_compatible", "base_url": f"{provider}v1"}
    config = {
        "project": "bench",
        "dataset": "cases.jsonl",
        "system": {"name": "bench", "chat": service | {"model": "m"}},
        "concurrency": {"judge": 64},
        "gateway": {
            "providers": {"p": service},
            "keys": [{"user": "bench", "key_env": "BENCH_KEY", "role": "write"}],
        },
    } | ({"scoring": {"judge": service | {"model": "judge"}}} if judged else {})
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "oloproof.yaml").write_text(json.dumps(config))
        Path(folder, "cases.jsonl").write_text('{"input": 1}')
        command, env = [OLOPROOF, "serve", "--port", "0"], os.environ | {"BENCH_KEY": KEY}
        with subprocess.Popen(
            command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True
        ) as it:
            try:
                yield Server(it)
            finally:
                it.terminate()


def p50(url: str, model: str) -> float:
    asyncio.run((load := Load(url, model)).at_random(RATE, EACH_ROUND))
    time.sleep(0.3)  # For the last copies and scores.
    return median(load.seconds)


def latency(goals: Goals, provider: str, plain: Server, judged: Server) -> None:
    shadows = {server: server.experiment("shadow", "shadowed") for server in (plain, judged)}
    kinds = {
        "No experiment": (plain, "p/m", 1.15),
        "A shadow": (plain, "p/shadowed", 1.25),
        "A shadow, with both answers judged": (judged, "p/shadowed", None),
    }
    ratios, cpu, direct = {name: [] for name in kinds}, dict.fromkeys(kinds, 0.0), []
    for _ in range(ROUNDS):
        direct.append(p50(provider, "m"))
        for name, (server, model, _goal) in kinds.items():
            before = server.cpu_seconds()
            ratios[name].append(p50(server.url, model) / direct[-1])
            cpu[name] += (server.cpu_seconds() - before) * 1000 / (ROUNDS * EACH_ROUND)
    goals.row("A direct call's p50", f"{median(direct) * 1000:.1f} ms")
    for name, (_, _, goal) in kinds.items():
        ratio = median(ratios[name])
        measured = f"{ratio:.3f} × that, and {cpu[name]:.1f} ms of CPU"
        goals.row(name, measured, f"≤ {goal}" if goal else "", not goal or ratio <= goal)
    results = [server.api("GET", f"{path}/results") for server, path in shadows.items()]
    lost = sum(
        ROUNDS * EACH_ROUND - each["candidate"]["samples"] + each["unjudged"] for each in results
    )
    goals.row("Copies and scores dropped", str(lost), "0", not lost)


def saturation(goals: Goals, server: Server) -> None:
    started, before, number = time.perf_counter(), server.cpu_seconds(), 5000
    asyncio.run(Load(server.url, "p/m").flat_out(128, number))
    rate, cpu = number / (time.perf_counter() - started), (server.cpu_seconds() - before) / number
    goals.row(
        "Saturated, with no experiment", f"{rate:.0f} a second, at {cpu * 1000:.1f} ms of CPU"
    )


def memory(goals: Goals, server: Server) -> None:
    server.experiment("shadow", "m")
    server.experiment("canary", "m", traffic_pct=50)
    sizes = []
    for number in (2000, 18_000):
        asyncio.run(Load(server.url, "p/m").flat_out(16, number))
        sizes.append(server.megabytes())
    growth = sizes[1] / sizes[0] - 1
    measured = f"{sizes[0]:.0f} to {sizes[1]:.0f} MB, {growth:+.1%}"
    goals.row("Memory, from 2,000 to 20,000 requests", measured, "≤ 10%", growth <= 0.1)


def main() -> int:
    goals = Goals("The gateway")
    with stand_in() as provider:
        with serving(provider, False) as plain, serving(provider, True) as judged:
            latency(goals, provider, plain, judged)
            saturation(goals, plain)
        with serving(provider, True) as server:
            memory(goals, server)
    return goals.verdict()


if __name__ == "__main__":
    sys.exit(main())
