# yaml-language-server: $schema=.oloproof/schemas/compare.schema.json
# Decided by `oloproof run --baseline git:main` and by `oloproof compare`.
version: 1
rules:
  # `confirm` samples a lost case five more times, so that a flaky one does not block.
  - {id: nothing-broke, metric: correct, kind: observed_losses, max_lost: 0, confirm: 5}
