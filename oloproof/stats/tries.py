"""The chance that all, or any, of k tries pass, estimated without bias from a case's replicates."""

from math import comb


def pass_all(passes: int, replicates: int, k: int) -> float:
    return comb(passes, k) / comb(replicates, k)


def pass_any(passes: int, replicates: int, k: int) -> float:
    return 1 - pass_all(replicates - passes, replicates, k)
