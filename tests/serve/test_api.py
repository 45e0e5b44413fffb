"""The API for experiments, and who may use it."""

import re
import socket
import subprocess
import sys
from uuid import uuid4

import floopy
import httpx
import pytest
from jsonschema import Draft202012Validator
from referencing import Registry
from referencing.jsonschema import DRAFT202012

from oloproof.serve.openapi import description
from tests.support.gateway import CONFIRM, READ, WRITE

PAGES = [
    *("/", "/records/latest", "/experiments", "/builds/{id}", "/live", "/live/new", "/live/{id}"),
    *("/constraints", "/alerts", "/audit"),
]
ROUTES = [
    (method.upper(), path)
    for path, item in description()["paths"].items()
    for method in item
    if method != "parameters" and path != "/healthz"
]


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.fixture
def stranger(gateway):
    with httpx.Client(base_url=gateway.start().url, trust_env=False) as client:
        yield client


def test_every_route_refuses_no_key_a_wrong_key_and_a_read_key_on_a_write(gateway, stranger):
    known = gateway.create("shadow").partition("/")[2]
    gateway.models.respond = lambda seen: {"data": [{"id": "m"}]}
    for method, route in [*ROUTES, *(("GET", page) for page in PAGES), ("GET", "/v1/unknown")]:
        path = route.format(id=known, model="p/m")
        for headers in ({}, bearer("wrong"), bearer("x"), {"Authorization": f"Basic {WRITE}"}):
            got = stranger.request(method, path, headers=headers | CONFIRM)
            assert (got.status_code, bool(got.headers["x-request-id"])) == (401, True), path
            assert not path.startswith("/v1") or got.json()["error"]["code"] == "unauthorized"
        status = stranger.request(method, path, headers=bearer(READ) | CONFIRM).status_code
        if method == "GET":
            assert status == (404 if re.search("builds|records|unknown", path) else 200), path
        else:
            assert status == (400 if path == "/v1/alerts/read" else 403), path
    assert stranger.get("/healthz").json() == {"status": "ok"}
    assert len(gateway("GET", "audit")["items"]) == 1


def test_a_foreign_host_or_origin_is_refused(gateway, stranger):
    assert stranger.post("/login", data={"key": "wrong"}).status_code == 401
    assert stranger.get(f"/login?key={WRITE}").status_code == 401
    got = stranger.post("/login", data={"key": WRITE, "back": "//elsewhere.example/\\x"})
    assert got.headers["location"] == "/elsewhere.example/%5Cx"
    cookie = got.headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and WRITE not in cookie
    session = {"Cookie": cookie.partition(";")[0]}
    for path in [*PAGES, "/login", "/v1/experiments"]:
        for foreign in (
            {"Host": "elsewhere.example"},
            {"Origin": "http://elsewhere.example"},
            {"Origin": "http://127.0.0.1:1"},
            {"Origin": "null"},
        ):
            assert stranger.get(path, headers=session | foreign).status_code == 403, path
    assert stranger.put("/v1/constraints", json={}).status_code == 403
    assert stranger.put("/v1/constraints", json={}, headers={"Origin": gateway.url}).is_success
    assert stranger.get("/v1/audit", headers=bearer(session["Cookie"].partition("=")[2])).is_error


def test_with_no_keys_it_makes_one_and_stores_it_nowhere(gateway):
    gateway.start(keys=[])
    with httpx.Client(trust_env=False, follow_redirects=True) as browser:
        assert "There are no runs yet" in browser.get(gateway.link).text
    key = gateway.link.partition("key=")[2]
    assert gateway("GET", "experiments", headers=bearer(key))["items"] == []
    assert gateway.project.files_holding(key) == []


def test_the_three_headers(gateway):
    path = gateway.start().create("shadow") + "/rollback"
    assert "X-Oloproof-Confirm" in gateway.refusal("POST", path, headers={"X-Oloproof-Confirm": ""})
    for prefix in ("X-Oloproof-", "X-Floopy-"):
        assert "Origin" in gateway.refusal("POST", path, headers={f"{prefix}Origin": "mars"})
        other = {f"{prefix}Actor-User-Id": "bob"}
        assert "Actor-User-Id" in gateway.refusal("POST", path, status=403, headers=other)
    headers = {"X-Oloproof-Origin": "zeus_onboarding", "X-Oloproof-Actor-User-Id": "ada"}
    got = gateway.client.post(f"/v1/{path}", headers=headers)
    assert gateway("POST", path) == got.json()
    rollback, _ = gateway("GET", "audit")["items"]
    assert [rollback[key] for key in ("actor", "origin", "address", "request_id")] == [
        *("ada", "zeus_onboarding", "127.0.0.1", got.headers["x-request-id"])
    ]


def test_bad_requests_name_their_field(gateway):
    gateway.start()
    for fields, words in (
        ({"type": "blue"}, "body.type cannot be"),
        ({"traffic_pct": 101}, "traffic_pct must be at most 100"),
        ({"traffic_pct": True}, "traffic_pct must be a number"),
        ({"traffic_pct": None}, "needs traffic_pct"),
        ({"type": "shadow"}, "traffic_pct is for a canary"),
        ({"trafic_pct": 1}, "unknown key 'trafic_pct'"),
        ({"status": "completed"}, "body.status"),
        ({"baseline": {"provider": "p"}}, "body.baseline needs 'model'"),
        ({"baseline": {"provider": "q", "model": "m"}}, "baseline names the provider 'q'"),
        ({"baseline": {"provider": "p", "model": "m", "base_url": "x"}}, "unknown key 'base_url'"),
        ({"baseline": {"provider": "p", "model": "new"}}, "the same as the baseline"),
    ):
        assert words in gateway.create("canary", expect=400, **fields)
    for query in (
        "limit=0",
        "limit=201",
        "limit=²",
        "cursor=x",
        "type=x",
        "status=x",
        "to=x",
        "q=1",
    ):
        assert query.partition("=")[0] in gateway.refusal("GET", f"experiments?{query}")
    for body in ({"max_cost_drop_without_validation": 0}, {"max_regression": 0.1}, {"other": 1}):
        assert next(iter(body)) in gateway.refusal("PUT", "constraints", body)
    assert "UUID" in gateway.refusal("GET", "experiments/1")
    gateway.refusal("GET", f"experiments/{uuid4()}/results", status=404)
    gateway.refusal("DELETE", "experiments", status=405)
    assert gateway("GET", "audit")["items"] == []


def test_states_lists_and_cached_results(gateway):
    draft = gateway.start().create("canary", status="draft")
    assert gateway.traffic(10) == ["old"] * 10
    assert "must be active" in gateway.refusal("POST", f"{draft}/complete")
    active, shadow = gateway.create("canary", "other"), gateway.create("shadow")
    assert "already has an active canary" in gateway.refusal("POST", f"{draft}/activate")
    before = gateway("GET", f"{active}/results")
    gateway.traffic(4)
    assert gateway("GET", f"{active}/results") == before
    assert gateway("POST", f"{active}/complete")["ended_at"]
    after = gateway("GET", f"{active}/results")
    assert after["baseline"]["samples"] + after["candidate"]["samples"] == 4
    assert "must be draft" in gateway.refusal("POST", f"{active}/activate")

    def listed(**query):
        page = gateway("GET", "experiments", params=query)
        return [f"experiments/{item['id']}" for item in page["items"]], page["next_cursor"]

    first, cursor = listed(limit=2)
    newest = gateway.create("shadow", status="draft")
    assert (first, listed(limit=2, cursor=cursor)) == ([shadow, active], ([draft], None))
    assert listed(type="shadow", status="draft")[0] == [newest]
    made = gateway("GET", newest)["created_at"]
    assert listed(**{"from": made, "to": made[:10]})[0] == [newest]
    assert listed(to="2020-01-01T00:00:00+02:00")[0] == []


def test_replies_fit_the_published_description(gateway):
    path = gateway.start().create("canary", "bad")
    while gateway("GET", path)["status"] == "active":
        gateway.traffic(20)
    published = gateway("GET", "openapi.json")
    registry = Registry().with_resource("api", DRAFT202012.create_resource(published))
    for route in (
        r for method, r in ROUTES if method == "GET" and not re.search("openapi|build|models", r)
    ):
        reply = gateway.client.get(route.format(id=path.partition("/")[2])).json()
        steps = ["paths", route, "get", "responses", "200", "content", "application/json", "schema"]
        pointer = "/".join(step.replace("/", "~1") for step in steps)
        Draft202012Validator({"$ref": f"api#/{pointer}"}, registry=registry).validate(reply)
        assert reply.get("items", True)


def test_the_experiments_client_of_floopy(gateway):
    client = floopy.Floopy(api_key=WRITE, base_url=f"{gateway.start().url}/v1")
    rules = {"variant_a_routing_rule_id": "p/old", "variant_b_routing_rule_id": "p/new"}
    made = client.experiments.create(name="try", description="why", **rules)
    assert (made.status, made.split_percentage, made.description) == ("active", 50, "why")
    empty = client.experiments.results(made.id)
    assert (empty.winner, empty.variant_a.success_rate) == (None, None)
    answers = gateway.traffic(20)
    with pytest.raises(floopy.FloopyError, match="already has an active canary"):
        client.experiments.create(name="again", split_percentage=5, **rules)
    assert [each.id for each in client.experiments.list(status="active", limit=1).items] == [
        made.id
    ]
    assert client.experiments.rollback(made.id).rolled_back_at
    new = client.experiments.results(made.id).variant_b
    assert (new.routing_rule_id, new.sample_size) == ("p/new", answers.count("new"))
    assert (new.success_rate, new.average_cost_micro_usd) == (1, 20)
    ours = gateway("PUT", "constraints", {"require_shadow_before_live": True})
    with pytest.raises(floopy.FloopyError, match="unknown key"):
        client.constraints.put(floopy.OrgConstraints(max_requests_per_minute=5))
    assert gateway("GET", "constraints") == ours


def test_what_stops_it_from_starting_says_what_to_do(gateway):
    project = gateway.project
    project.config(gateway=gateway.settings)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert "Choose another --host or --port" in project("serve", "--port", port, code=2)
    for variable in ("UPSTREAM", "ADA"):
        env = project.env | {variable: ""}
        assert f"{variable} is not set" in project("serve", "--port", "0", env=env, code=2)
    assert "the same key" in project("serve", "--port", "0", env=project.env | {"BOB": WRITE})
    project.config(gateway={"providers": {"p": {"provider": "openai_compatible"}}})
    assert "needs a base_url" in project("check", code=2)
    without = "import sys, oloproof.cli; sys.modules['hypercorn'] = None; oloproof.cli.main()"
    done = subprocess.run([sys.executable, "-c", without, "serve"], capture_output=True, text=True)
    assert (done.returncode, 'pip install ".[serve]"' in done.stderr) == (2, True)
