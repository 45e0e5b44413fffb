# yaml-language-server: $schema=.oloproof/schemas/release.schema.json
version: 1
rules:
  # Passes only when the whole 95% interval is at or above 70%.
  - {id: accuracy, metric: correct, min: 0.70}
  - {id: always-explains, metric: gives_reason, max_failures: 0}
