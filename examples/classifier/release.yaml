# yaml-language-server: $schema=.oloproof/schemas/release.schema.json
version: 1
rules:
  - {id: accuracy, metric: accuracy, min: 0.75}
  - {id: bugs-are-seen, metric: bugs_found, min: 0.50}
