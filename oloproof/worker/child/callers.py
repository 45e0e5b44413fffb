"""Works out from the stack who asked for a file, and why. Some reads are no inputs."""

from __future__ import annotations

from types import FrameType

# These list every import folder, and so would make any new file in the project an input.
_IMPORT_MACHINERY = (
    "importlib._bootstrap",
    "_frozen_importlib",
    "importlib.metadata",
    "importlib_metadata",
    "pkg_resources",
)
# These read source only to quote it in a message.
_QUOTERS = ("traceback", "warnings", "_py_warnings")
_SOURCE_READERS = ("tokenize", "linecache")
_PATH_HELPERS = ("os", "posixpath", "genericpath", "pathlib", "glob")
_STATUS_HELPERS = ("stat", "lstat", "getsize", "getmtime", "getctime")


def module_of(frame: FrameType | None) -> str:
    return str(frame.f_globals.get("__name__", "")) if frame else ""


def is_importing(frame: FrameType | None) -> bool:
    return module_of(frame).startswith(_IMPORT_MACHINERY)


def is_quoting(frame: FrameType | None) -> bool:
    while module_of(frame) in _SOURCE_READERS:
        frame = frame.f_back if frame else None
    return module_of(frame) in _QUOTERS


def is_idle_probe(frame: FrameType | None) -> bool:
    """Whether the answer to a probe cannot reach the application.

    That is so when Python looks for a module or its source, and when it makes sure of a folder.
    """
    while frame and module_of(frame).partition(".")[0] in _PATH_HELPERS:
        if frame.f_code.co_name in ("makedirs", "mkdir"):
            return True
        frame = frame.f_back
    return is_importing(frame) or module_of(frame) in ("linecache", "inspect")


def asker_of_status(frame: FrameType | None) -> FrameType | None:
    """Given the caller of `os.stat`, the code that is handed the file's size or time.

    None if a path helper only looks at what kind of thing it is, as `exists` does.
    """
    while frame and module_of(frame).partition(".")[0] in _PATH_HELPERS:
        if frame.f_code.co_name not in _STATUS_HELPERS:
            return None
        frame = frame.f_back
    return frame


def is_machine_query(frame: FrameType | None) -> bool:
    """Whether a subprocess is the standard library's own, such as `uname` or `ldconfig`."""
    while module_of(frame) == "subprocess":
        frame = frame.f_back if frame else None
    return module_of(frame) in ("platform", "ctypes.util", "uuid")


def is_loading_variables(frame: FrameType | None) -> bool:
    """Whether a dotenv file is wanted only for its variables, and not for its text."""
    callers = set()
    while frame is not None:
        callers |= {frame.f_code.co_name, module_of(frame).partition(".")[0]}
        frame = frame.f_back
    if "pydantic_settings" in callers:
        return True
    return "dotenv_values" not in callers and not callers.isdisjoint(("load_dotenv", "find_dotenv"))
