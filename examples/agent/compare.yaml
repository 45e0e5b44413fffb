# yaml-language-server: $schema=.oloproof/schemas/compare.schema.json
version: 1
rules:
  - {id: nothing-broke, metric: right_calls, max_lost: 0, confirm: 5}
  - {id: no-costlier, metric: input_tokens, max_increase: 0.2}
