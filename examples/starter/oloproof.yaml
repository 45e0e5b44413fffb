# yaml-language-server: $schema=.oloproof/schemas/oloproof.schema.json
# A keyword classifier with two checks. It passes, and needs no key.
version: 1
project: starter
dataset: cases.jsonl
system:
  name: sentiment
  callable: starter_app:classify
evaluators:
  - {type: exact_match, criterion: correct, field: label}
  - {type: expression, criterion: gives_reason, check: "len(output.reason) > 0"}
