"""Run as a script. Loads oloproof by its location, since this interpreter may not have it."""

import os
import sys

if __name__ == "__main__":
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if entry != os.path.realpath(here)]

    from importlib.util import module_from_spec, spec_from_file_location

    package = os.path.dirname(os.path.dirname(here))
    spec = spec_from_file_location("oloproof", os.path.join(package, "__init__.py"))
    assert spec is not None and spec.loader is not None
    sys.modules["oloproof"] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules["oloproof"])

    from oloproof.worker.child.server import serve

    descriptors = [int(argument) for argument in sys.argv[1:]]
    del sys.argv[1:]
    serve(*descriptors)
