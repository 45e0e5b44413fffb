# yaml-language-server: $schema=.oloproof/schemas/oloproof.schema.json
# A ticket router that gets 13 of 18 right: too few cases to call, and the gate says so.
version: 1
project: support-bot
dataset: data/support.jsonl
system: {name: support-bot, version: "1", callable: app:answer}
concurrency: {system: 8, judge: 4}
evaluators:
  - {type: exact_match, criterion: exact_label, field: label}
