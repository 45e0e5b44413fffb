"""Tells the log which names were imported, and which of the user's modules were loaded."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib.machinery import SourceFileLoader
from importlib.util import spec_from_file_location
from types import CodeType, ModuleType
from typing import Any

from oloproof.core import file_state
from oloproof.worker.child.files import FileWatcher
from oloproof.worker.child.read_log import ReadLog
from oloproof.worker.child.traffic.watcher import PATCHES, TrafficWatcher

# These read files in C or Rust, where no audit event is raised.
_NATIVE_READERS = frozenset(
    (
        *("faiss", "chromadb", "lancedb", "lance", "hnswlib", "annoy", "usearch", "milvus_lite"),
        *("duckdb", "pyarrow", "polars", "h5py", "tables", "netCDF4", "tantivy", "kuzu"),
        *("apsw", "lmdb", "plyvel", "rocksdict", "_dbm", "_gdbm"),
        *("onnxruntime", "llama_cpp", "safetensors", "sentencepiece", "ctranslate2", "tensorflow"),
        *("xgboost", "lightgbm", "catboost", "fasttext"),
        *("cv2", "fitz", "pymupdf", "pypdfium2", "soundfile", "lxml"),
    )
)
# These open their connections in native code, where no host can be seen.
_NATIVE_DRIVERS = frozenset(
    (
        "psycopg",
        "psycopg2",
        "MySQLdb",
        "mariadb",
        "pyodbc",
        "pymssql",
        "oracledb",
        "confluent_kafka",
    )
)


class ImportWatcher:
    """Records imports. A finder that is asked first, and so it hears of failed imports too."""

    def __init__(
        self, log: ReadLog, files: FileWatcher, traffic: TrafficWatcher, prepared_python: bool
    ) -> None:
        """A prepared virtualenv may be absent later, so imports are then noted for each folder."""
        self._log = log
        self._files = files
        self._traffic = traffic
        self._finding: set[str] = set()  # Another finder may ask every finder again.
        self._search_path = frozenset(() if prepared_python else sys.path)
        self._sought: set[str] = set()  # Native readers and drivers that may yet fail to import.

    def install(self) -> None:
        sys.meta_path.insert(0, self)
        cached = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            path = os.path.abspath(loader.path)
            if file_state.is_inside(path, self._log.libraries):
                return cached(loader, name)
            return self._compile(loader, self._log.redirect(path))

        # On the class, so that modules loaded by their location are covered too.
        SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]

    def note_native_readers(self) -> None:
        """Many libraries only try to import one, so it counts once it has really been loaded."""
        for name in [*self._sought]:
            if sys.modules.get(name) is not None:
                self._sought.discard(name)
                self._log.add("driver" if name in _NATIVE_DRIVERS else "native", name)

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Any = None) -> Any:
        if self._log.listening:
            self._note(name, path)
        if name in PATCHES and name not in self._finding:
            return self._find_to_patch(name, path, target)
        return self._find_in_copy(name, path, target) if self._log.original else None

    def _find_to_patch(self, name: str, path: Sequence[str] | None, target: Any) -> Any:
        """Gives the library's usual spec, with a loader that patches it once it has run."""
        self._finding.add(name)
        try:
            spec = self._find_in_copy(name, path, target)
        finally:
            self._finding.discard(name)
        if spec is None or not file_state.is_inside(spec.origin or "", self._log.libraries):
            return spec  # The user's own module may have such a name.
        execute = spec.loader.exec_module

        def exec_module(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name:
                self._traffic.patch(name, module)

        spec.loader.exec_module = exec_module
        return spec

    def _find_in_copy(self, name: str, path: Sequence[str] | None, target: Any) -> Any:
        """An editable install may have a finder of its own, which points at the working tree."""
        others = (f for f in sys.meta_path if f is not self and hasattr(f, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        origin = self._log.in_copy(spec.origin) if spec and spec.origin else None
        if origin is None:
            return spec
        with self._log.quiet():
            found = os.path.exists(origin)
        if not found:
            raise ModuleNotFoundError(f"No module named {name!r} in the baseline", name=name)
        return spec_from_file_location(name, origin)

    def _note(self, name: str, path: Sequence[str] | None) -> None:
        log = self._log
        if name.startswith("multiprocessing.popen_"):  # Its children start with no audit event.
            log.add("subprocess", "")
        if path is None:
            log.add("import", name)
            if name in _NATIVE_READERS or name in _NATIVE_DRIVERS:
                self._sought.add(name)
            path = [folder for folder in sys.path if folder not in self._search_path]
        for folder in path:
            folder = os.path.abspath(folder)
            folder = log.in_copy(folder) or folder
            if not file_state.is_inside(folder, log.libraries):
                log.add("import", f"{log.name(folder)}/{name.rpartition('.')[2]}")

    def _compile(self, loader: SourceFileLoader, path: str) -> CodeType:
        """From source: a .pyc can hide an edit of the same size within the same second."""
        with self._log.quiet():
            source = loader.get_data(path)
        self._log.add("module", self._log.name(path), file_state.of_bytes(source))
        self._traffic.note_source(source)
        folders = self._files.folders
        if path.endswith("/__init__.py") and not file_state.is_inside(path, folders):
            folders.append(os.path.dirname(path))  # An editable package's data files count too.
        return loader.source_to_code(source, path)
