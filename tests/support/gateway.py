"""`oloproof serve` as a process, in front of scripted models and a judge."""

import json
from concurrent.futures import ThreadPoolExecutor

import httpx

from oloproof.core.experiments import JUDGED
from tests.support.project import wait_until
from tests.support.server import Status, completion, model

WRITE, READ, UPSTREAM = "write-key-0123456789", "read-key-0123456789", "upstream-key-0123456789"
CONFIRM = {"X-Oloproof-Confirm": "experiments"}
DONE = b"data: [DONE]\n\n"


def chunk(text=None, finish=None, **delta):
    delta |= {} if text is None else {"content": text}
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def by_its_name(seen):
    """A model answers with its own name. One called `dead` answers 500."""
    name = seen.body["model"]
    if name == "dead":
        return Status(500, {"error": {"message": "it is down"}})
    if not seen.body.get("stream"):
        return completion(seen, name)
    usage = [{"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 5}}]
    asked = seen.body.get("stream_options", {}).get("include_usage", False)
    return (event for event in (chunk(name), chunk(finish="stop"), *usage * asked, DONE))


def scoring(seen):
    score = 10 if seen.tag("case")["output"] == "bad" else 90
    return completion(seen, json.dumps(dict.fromkeys(JUDGED, score)))


class Gateway:
    """Its providers are `p` and, for Anthropic's API, `a`. `old` costs four times `new`."""

    def __init__(self, project, serve):
        self.project, self.models, self.judge = project, serve(by_its_name), serve(scoring)
        self.process = self.client = None
        project.env |= {"ADA": WRITE, "BOB": READ, "UPSTREAM": UPSTREAM}
        shared = {"base_url": f"{self.models.url}/v1", "api_key_env": "UPSTREAM"}
        self.settings = {
            "providers": {
                "p": {"provider": "openai"} | shared,
                "a": {"provider": "anthropic"} | shared,
            },
            "keys": [
                {"user": "ada", "key_env": "ADA", "role": "write"},
                {"user": "bob", "key_env": "BOB", "role": "read"},
            ],
        }
        prices = [
            {"model": name, "input_per_mtok": price, "output_per_mtok": 2 * price}
            for name, price in (("old", 4), ("new", 1))
        ]
        project.config(scoring={"judge": model(self.judge)}, pricing=prices)

    def start(self, **settings):
        self.settings |= settings
        self.project.config(gateway=self.settings)
        self.process, self.said = self.project.start("serve", "--port", "0"), ""
        while "Sign in" not in self.said:
            self.said += (line := self.process.stdout.readline())
            assert line, self.process.stderr.read()
        self.link = self.said.split()[-1]
        self.url = self.link.partition("/login")[0]
        headers = {"Authorization": f"Bearer {WRITE}"} | CONFIRM
        self.client = httpx.Client(base_url=self.url, headers=headers, trust_env=False, timeout=60)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        if self.process is not None:
            self.kill()
            self.client.close()
            complaints = self.process.stderr.read()
            assert "Traceback" not in complaints and "Warning" not in complaints, complaints

    def __call__(self, method, path, body=None, status=200, **options):
        content = None if body is None else json.dumps(body)
        reply = self.client.request(method, f"/v1/{path}", content=content, **options)
        assert reply.status_code == status, reply.text
        return reply.json()

    def refusal(self, method, path, body=None, status=400, **options):
        return self(method, path, body, status, **options)["error"]["message"]

    def create(self, kind, candidate="new", expect=201, **more):
        """Gives the experiment's path; or, if it is to be refused, the message."""
        routes = {"baseline": "old", "candidate": candidate}
        body = {side: {"provider": "p", "model": name} for side, name in routes.items()}
        share = {"traffic_pct": 50} if kind == "canary" else {}
        made = self("POST", "experiments", {"type": kind} | body | share | more, expect)
        return f"experiments/{made['id']}" if expect == 201 else made["error"]["message"]

    def chat(self, model="p/old", text="hello", **fields):
        body = {"model": model, "messages": [{"role": "user", "content": text}]} | fields
        return self.client.post("/v1/chat/completions", content=json.dumps(body))

    def answer(self, **fields):
        reply = self.chat(**fields)
        assert reply.status_code == 200, reply.text
        return reply.json()["choices"][0]["message"]["content"]

    def traffic(self, number, **fields):
        with ThreadPoolExecutor(8) as pool:
            return [*pool.map(lambda _: self.answer(**fields), range(number))]

    def results(self, path, until=lambda results: True):
        """From the experiment's page, which unlike the API never gives them from a cache."""

        def fresh():
            page = self.client.get(path.replace("experiments", "/live")).text
            return json.loads(page.partition('id="state">')[2].partition("</script>")[0])["results"]

        wait_until(lambda: until(fresh()))
        return fresh()
