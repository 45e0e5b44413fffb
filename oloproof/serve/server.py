"""Putting the server together, running it, and stopping it without losing a count."""

import gc
import socket
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack, closing
from functools import partial
from importlib import import_module
from pathlib import Path

import trio
from hypercorn.config import Config
from hypercorn.trio import serve as run_hypercorn
from starlette.requests import Request
from starlette.routing import Route, Router
from starlette.types import Receive, Scope, Send

from oloproof.core.posix import STOP_SIGNALS, ProcessGroups
from oloproof.errors import StoreWriteError, UsageError, first_of
from oloproof.jobs.loading import compiled
from oloproof.jobs.project import Project
from oloproof.serve import openapi
from oloproof.serve.access import Access
from oloproof.serve.alerts import Alerts
from oloproof.serve.api import Api, Handler
from oloproof.serve.background import Background
from oloproof.serve.gateway.routing import open_gateway
from oloproof.serve.guard import Guard
from oloproof.serve.offline import Offline
from oloproof.serve.pages import Pages
from oloproof.serve.registry import Registry
from oloproof.serve.settings import Settings, load_settings
from oloproof.stats import preload
from oloproof.store.live import LiveStore

_COMMIT_SECONDS = 0.5
_GRACE_SECONDS = 10
_IDLE_SECONDS = 75  # Longer than clients keep a connection, or they could send into a closed one.
Say = Callable[[str], None]


def serve(project: Project, host: str, port: int, say: Say, suites: Mapping[str, Path]) -> None:
    """Serve until a signal asks it to stop. `suites` are the configs whose runs it also shows."""
    settings = load_settings(compiled(project))._replace(suites=suites)
    with (
        project.folder.serving(),
        closing(LiveStore(project.folder.live)) as store,
        closing(ProcessGroups()) as groups,
        _listen(host, port) as listener,
    ):
        try:
            trio.run(_run, settings, store, groups, listener, host, say)
        except BaseExceptionGroup as group:
            raise first_of(group) from None


async def _run(
    settings: Settings,
    store: LiveStore,
    groups: ProcessGroups,
    listener: socket.socket,
    host: str,
    say: Say,
) -> None:
    suite, port = settings.suite, listener.getsockname()[1]
    access = Access(settings, host, port)
    async with AsyncExitStack() as stack, trio.open_nursery() as nursery:
        background = Background(nursery, suite.workspace.secrets)
        alerts = Alerts(store, suite, background, say)
        registry = Registry(store, settings, alerts.announce)
        stack.callback(registry.commit)
        gateway = await open_gateway(stack, background, registry, store, settings, say)
        api = Api(registry, store, alerts, Offline(suite.top.document.path, groups, background))
        pages = Pages(api, access, settings)
        routes = api.routes() | pages.routes() | gateway.routes()
        router = Router([_route(*each) for each in routes.items()], redirect_slashes=False)
        app = Guard(partial(_raising, router), access, suite.workspace.secrets, pages.refused)
        nursery.start_soon(_commit_often, registry, say)
        _warm_up()
        with trio.open_signal_receiver(*STOP_SIGNALS) as signals:
            _greet(access, settings, host, port, say)
            await run_hypercorn(app, _config(listener), shutdown_trigger=signals.__anext__)  # type: ignore[arg-type]
        nursery.cancel_scope.cancel()


def _route(path: str, handlers: dict[str, Handler]) -> Route:
    async def endpoint(request: Request) -> object:
        return await handlers["GET" if request.method == "HEAD" else request.method](request)

    return Route(path, endpoint, methods=[*handlers])


async def _raising(router: Router, scope: Scope, receive: Receive, send: Send) -> None:
    """Inside an application, Starlette raises its 404s and 405s, which the guard then words."""
    scope["app"] = router
    await router(scope, receive, send)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]
        raise UsageError(
            f"cannot listen on {host} port {port}: {reason}. Choose another --host or --port."
        ) from None


def _config(listener: socket.socket) -> Config:
    config = Config()
    config.bind = [f"fd://{listener.dup().detach()}"]
    config.backlog = 1024
    config.loglevel = "ERROR"
    config.include_server_header = False
    config.graceful_timeout = _GRACE_SECONDS
    config.keep_alive_timeout = _IDLE_SECONDS
    return config


def _warm_up() -> None:
    """No request should wait for an import. And unlike a command, a server must collect cycles."""
    preload("numpy")
    import_module("numpy")
    openapi.description()
    gc.collect()
    gc.freeze()
    gc.set_threshold(5000)


def _greet(access: Access, settings: Settings, host: str, port: int, say: Say) -> None:
    name = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    address = f"http://{name}:{port}"
    providers = ", ".join(settings.providers) or "none yet; see gateway.providers"
    say(f"Gateway: {address}/v1 (providers: {providers})")
    if access.made_key:
        say(f"Key, until the server stops: {access.made_key}")
    say(f"Sign in: {address}/login" + (f"?key={access.made_key}" if access.made_key else ""))


async def _commit_often(registry: Registry, say: Say) -> None:
    failing = False
    while True:
        await trio.sleep(_COMMIT_SECONDS)
        try:
            registry.commit()
            failing = False
        except StoreWriteError as error:
            if not failing:
                say(f"Error: {error}")
            failing = True
