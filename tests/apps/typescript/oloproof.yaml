version: 1
project: plans-bot
dataset: cases.jsonl
system:
  name: plans-bot
  command: [node, dist/main.js]
evaluators:
  - {type: contains, criterion: correct, field: answer, expected_field: answer}
  - {type: expression, criterion: brief, check: "len(output.answer) < 300"}
