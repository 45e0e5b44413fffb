# yaml-language-server: $schema=.oloproof/schemas/compare.schema.json
# Decided by `oloproof run --baseline git:main` and by `oloproof compare`.
version: 1
rules:
  - {id: nothing-broke, metric: correct, kind: observed_losses, max_lost: 0}
