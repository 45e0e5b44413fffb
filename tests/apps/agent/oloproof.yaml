version: 1
project: shop-assistant
dataset: cases.jsonl
system:
  name: shop-assistant
  callable: assistant:answer
evaluators:
  - {type: contains, criterion: correct, field: answer, expected_field: answer}
  - {type: expression, criterion: brief, check: "len(output.answer) < 300"}
