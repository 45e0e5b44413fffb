# yaml-language-server: $schema=.oloproof/schemas/release.schema.json
version: 1
rules:
  - {id: stays-grounded, metric: grounded, min: 0.70}
