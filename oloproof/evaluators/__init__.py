"""The evaluators: one module for each type, all listed in types.py."""
