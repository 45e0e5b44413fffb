"""What runs inside a worker: standard library only, on Python 3.9 or later."""
