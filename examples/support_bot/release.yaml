# yaml-language-server: $schema=.oloproof/schemas/release.schema.json
version: 1
rules:
  - {id: exact-label-floor, metric: exact_label, min: 0.70}
