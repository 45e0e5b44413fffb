"""Packs: the files in which a team shares results, model calls and runs."""
