version: 1
rules:
  - {id: nothing-broke, metric: correct, max_lost: 0}
