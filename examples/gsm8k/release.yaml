# yaml-language-server: $schema=.oloproof/schemas/release.schema.json
version: 1
rules:
  - {id: half-right, metric: correct, min: 0.50}
