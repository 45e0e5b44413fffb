version: 1
project: handbook
dataset: cases.jsonl
system:
  name: handbook
  callable: handbook.chain:answer
evaluators:
  - {type: contains, criterion: correct, field: answer, expected_field: answer}
  - {type: expression, criterion: brief, check: "len(output.answer) < 300"}
