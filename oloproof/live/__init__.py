"""Counting live traffic, and what the counts allow. Pure, like the policy."""
