# yaml-language-server: $schema=.oloproof/schemas/oloproof.schema.json
# Two models and two prompts, ranked on quality and cost. It has a stand-in server for all.
version: 1
project: help-desk
dataset: cases.csv
system:
  name: help-desk
  chat:
    provider: openai_compatible
    base_url: ${MODEL_URL:-http://127.0.0.1:8798}/v1
    model: large
    prompt_file: prompts/full.md
variants:
  large: {}
  large-terse: {chat: {prompt_file: prompts/terse.md}}
  small: {chat: {model: small}}
  small-terse: {chat: {model: small, prompt_file: prompts/terse.md}}
evaluators:
  - {type: contains, criterion: has_the_fact}
scoring:
  preset: quality_first
  judge:
    provider: openai_compatible
    base_url: ${MODEL_URL:-http://127.0.0.1:8798}/v1
    model: judge
alerts: {baseline: large, min_drop: 2}
pricing:
  - {model: large, input_per_mtok: 3.00, output_per_mtok: 15.00}
  - {model: small, input_per_mtok: 0.80, output_per_mtok: 4.00}
  - {model: judge, input_per_mtok: 0.50, output_per_mtok: 2.00}
