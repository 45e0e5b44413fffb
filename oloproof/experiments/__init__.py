"""Scoring variants, ranking them, and finding real regressions. Pure, like the policy."""
