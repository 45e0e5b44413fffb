"""Compiles oloproof.yaml into a suite and its graph of steps, finding every mistake first."""
