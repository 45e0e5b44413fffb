# yaml-language-server: $schema=.oloproof/schemas/release.schema.json
version: 1
# With a real judge, remove this, and label a sample with `oloproof review`.
require_validated_evaluators: false
rules:
  - {id: finds-the-source, metric: recall_at_2, min: 0.80}
  - {id: cites-its-sources, metric: citations_valid, max_failures: 0}
  - {id: invents-nothing, metric: faithfulness, min: 0.80}
