"""The files that an imported project gets a copy of, to run its promptfoo scripts."""
