# yaml-language-server: $schema=.oloproof/schemas/oloproof.schema.json
# A model and a prompt, graded by a model judge. It has a stand-in server for both.
version: 1
project: llm-judge-example
dataset: cases.yaml
system:
  name: help-desk
  chat:
    provider: openai_compatible
    base_url: ${MODEL_URL:-http://127.0.0.1:8796}/v1
    model: stand-in
    prompt_file: prompts/answer.md
evaluators:
  - type: rubric_judge
    criterion: grounded
    provider: openai_compatible
    base_url: ${MODEL_URL:-http://127.0.0.1:8796}/v1
    model: stand-in
    rubric_file: prompts/rubric.md
pricing:
  - {model: stand-in, input_per_mtok: 0.50, output_per_mtok: 2.00}
budget: {usd: 1.00}
