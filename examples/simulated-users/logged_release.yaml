# yaml-language-server: $schema=.oloproof/schemas/release.schema.json
version: 1
rules:
  - {id: all-answered, metric: conversation_completed, max_failures: 0}
