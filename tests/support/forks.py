"""Runs the command in a fork of a process that has imported it already.

Imports are most of a short command's time. `Project.start` and `make test-release` use no fork, and
so they test the imports too.
"""

import atexit
import json
import os
import subprocess
import sys
import tempfile
import threading
from functools import cache
from itertools import cycle
from pathlib import Path

DEPENDENCIES = "click diskcache httpx jsonschema lark rich.table ruamel.yaml scipy.special trio"
PACKAGES = (
    *("apis", "build", "cli", "compiler", "config", "core", "evaluators", "expr", "jobs", "plan"),
    *("policy", "providers", "report", "stats", "store", "systems", "worker.calls"),
)


@cache
def _parents():
    """Two take turns, so that a key which depended on a set's order would change between runs."""
    command, env = [sys.executable, "-P", __file__], os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return cycle([subprocess.Popen(command, env=env, **pipes) for _ in range(2)])


def run(arguments, cwd, env):
    """Gives the exit code, stdout and stderr."""
    parent = next(_parents())
    with tempfile.TemporaryDirectory() as folder:
        streams = [os.path.join(folder, name) for name in ("out", "err")]
        order = json.dumps([arguments, cwd, env, streams], default=os.fspath)
        try:
            print(order, file=parent.stdin, flush=True)
            code = int(parent.stdout.readline())
        except BaseException:  # Its late answer must not reach the next test.
            _parents.cache_clear()
            raise
        return code, *(Path(stream).read_text("utf-8") for stream in streams)


def _wait_to_be_a_child():
    for line in sys.stdin:
        if not (pid := os.fork()):
            return json.loads(line)
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
    sys.exit()


def _exit_quickly(code):
    """Python would free every module, and so make the fork copy all the memory that it shares."""
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


if __name__ == "__main__":
    import gc
    import pkgutil
    import runpy
    from importlib import import_module

    for name in DEPENDENCIES.split():
        __import__(name)
    for name in (f"oloproof.{each}" for each in PACKAGES):
        for module in pkgutil.walk_packages(import_module(name).__path__, f"{name}."):
            import_module(module.name)
    import_module("oloproof.core.package").own_digest()
    import_module("oloproof.core.package").own_stamp()
    import_module("oloproof.expr.parser").parse("1")  # This builds the grammar's tables.
    import_module("oloproof.plan.snapshot")._is_machine_name("")  # This compiles its globs.
    gc.freeze()
    sys.dont_write_bytecode = False
    sys.argv[1:], cwd, env, streams = _wait_to_be_a_child()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for descriptor, path in enumerate([os.devnull, *streams]):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), descriptor)
    try:
        runpy.run_module("oloproof", run_name="__main__", alter_sys=True)
    except SystemExit as ended:
        _exit_quickly(ended.code or 0)
