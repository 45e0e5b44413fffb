# yaml-language-server: $schema=.oloproof/schemas/oloproof.schema.json
# A prompt that sorts tickets, with accuracy, F1 and a confusion matrix.
version: 1
project: classifier-example
dataset: {path: cases.csv, input: text, expected: category}
system:
  name: ticket-sorter
  chat:
    provider: openai_compatible
    base_url: ${MODEL_URL:-http://127.0.0.1:8797}/v1
    model: stand-in
    system_prompt_file: prompt.md
    prompt: "{{ input }}"
evaluators:
  - {type: predictive_correct, criterion: accuracy}
  - {type: predictive_macro_f1, criterion: macro_f1}
  - {type: predictive_recall, criterion: bugs_found, positive: bug}
  - {type: predictive_f1, criterion: bug_f1, positive: bug}
