"""A dataset file to cases."""
