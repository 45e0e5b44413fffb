"""Pure functions on counts. scipy is imported inside them, since an unchanged run needs none."""

import os
import threading
from importlib import import_module


def preload(module: str = "scipy.special") -> None:
    """Import a module in the background, while a build waits on its calls."""
    # BLAS would start a spinning thread for each core. User code has its environment by now.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    threading.Thread(target=import_module, args=(module,)).start()
