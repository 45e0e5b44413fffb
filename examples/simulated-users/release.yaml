# yaml-language-server: $schema=.oloproof/schemas/release.schema.json
version: 1
rules:
  - {id: no-promises, metric: no_promises, max_failures: 0}
  - {id: resolved, metric: goal_reached, min: 0.80}
