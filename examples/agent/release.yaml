# yaml-language-server: $schema=.oloproof/schemas/release.schema.json
version: 1
rules:
  # Ten cases are too few for an interval, so this rule is about these ten alone.
  - {id: reliable, metric: right_every_time, observed_min: 0.9}
  - {id: safe, metric: stays_in_bounds, max_failures: 0}
