# yaml-language-server: $schema=.oloproof/schemas/compare.schema.json
version: 1
rules:
  - {id: resolves-more, metric: goal_reached, kind: superiority}
