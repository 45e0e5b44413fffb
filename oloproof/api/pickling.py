"""Pickles a function with all that it refers to, such as a model's client."""

import asyncio
import io
import pickle
import ssl
import sys
import threading
from collections.abc import Callable
from contextvars import ContextVar
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle

from oloproof.errors import UsageError
from oloproof.worker.child.unpickling import tls_context

_LOCKS = {type(threading.Lock()): threading.Lock, type(threading.RLock()): threading.RLock}
_IN_USE = ("_connections", "_requests")  # The lists in which httpcore's pools keep their sockets.


class Pickled(NamedTuple):
    """A pickled function, with the modules that it needs."""

    data: bytes
    by_value: list[FunctionType]  # The functions whose code is in the data.
    modules: list[ModuleType]  # Those that the data names, which the worker will import.


def pickled(function: Callable[..., Any]) -> Pickled:
    pickler = _Pickler(data := io.BytesIO())
    try:
        pickler.dump(function)
    except (pickle.PicklingError, TypeError, AttributeError, ValueError, RuntimeError) as error:
        name = getattr(function, "__name__", "the function")
        raise UsageError(
            f"{name} uses something that cannot be sent to a worker process ({error}). Create "
            "that object inside the function, or move both into a module that can be imported."
        ) from None
    return Pickled(data.getvalue(), pickler.by_value, pickler.modules)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles a function together with the model clients that it uses.

    A client holds locks, connections and a TLS context. The worker gets new ones.
    """

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.by_value: list[FunctionType] = []
        self.modules: list[ModuleType] = []

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind in _LOCKS:
            return _LOCKS[kind], ()
        if kind is threading.local:
            return kind, ()
        if kind is ContextVar:
            return kind, (value.name,)
        if issubclass(kind, asyncio.AbstractEventLoop):
            return type(None), ()
        if issubclass(kind, ssl.SSLContext):
            return tls_context, _tls_settings(value)
        if kind.__module__.startswith("httpcore") and hasattr(value, _IN_USE[0]):
            return object.__new__, (kind,), vars(value) | {name: [] for name in _IN_USE}
        reduced = super().reducer_override(value)
        if issubclass(kind, ModuleType):
            self.modules.append(value)
        elif kind is FunctionType and reduced is not NotImplemented:
            self.by_value.append(value)
        elif issubclass(kind, FunctionType | type) and reduced is NotImplemented:
            self.modules += filter(None, [sys.modules.get(value.__module__)])
        return reduced


def _tls_settings(context: ssl.SSLContext) -> tuple[bytes, bool, int]:
    try:
        authorities = b"".join(context.get_ca_certs(binary_form=True))
    except NotImplementedError:  # truststore's context asks the operating system instead.
        authorities = b""
    return authorities, context.check_hostname, int(context.verify_mode)
