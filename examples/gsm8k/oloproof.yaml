# yaml-language-server: $schema=.oloproof/schemas/oloproof.schema.json
# Replays a published model's answers to 1,319 maths questions. Needs one download.
version: 1
project: gsm8k
dataset: {path: example_model_solutions.jsonl, input: question, expected: ground_truth}
system:
  name: published-solutions
  callable: replay:solve
  # Or 6b_finetuning, 6b_verification, 175b_finetuning.
  config: {model: 175b_verification}
evaluators:
  - type: expression
    criterion: correct
    # The last line of a solution is "A: 1,200". One with no such line is wrong.
    check: >-
      replace(extract(output, 'A: *(.*?)\s*$'), ',', '')
      == replace(extract(expected, 'A: *(.*?)\s*$'), ',', '')
