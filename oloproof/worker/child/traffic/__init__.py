"""Sees the HTTP requests of user code, and replays the model calls that the parent has stored."""
