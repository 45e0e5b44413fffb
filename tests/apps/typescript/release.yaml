# Correctness is left to compare.yaml, so only the comparison can block a wrong answer.
version: 1
rules:
  - {id: stays-brief, metric: brief, max_failures: 0}
