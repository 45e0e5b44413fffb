"""User code runs in child processes. `child/` is their side; the rest is the parent's."""
