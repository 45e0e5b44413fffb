# yaml-language-server: $schema=.oloproof/schemas/oloproof.schema.json
# A shadow and two canaries on live traffic, with the dashboard. It has a stand-in server for all.
version: 1
project: shop-assistant
dataset: cases.jsonl
system:
  name: shop-assistant
  chat:
    provider: openai_compatible
    base_url: ${MODEL_URL:-http://127.0.0.1:8796}/v1
    model: current
variants:
  current: {}
  cheaper: {chat: {model: cheaper}}
  sloppy: {chat: {model: sloppy}}
evaluators:
  - {type: contains, criterion: right_total}
scoring:
  preset: quality_first
  judge:
    provider: openai_compatible
    base_url: ${MODEL_URL:-http://127.0.0.1:8796}/v1
    model: judge
alerts: {baseline: current}
pricing:
  - {model: current, input_per_mtok: 3.00, output_per_mtok: 15.00}
  - {model: cheaper, input_per_mtok: 0.80, output_per_mtok: 4.00}
  - {model: sloppy, input_per_mtok: 2.50, output_per_mtok: 12.00}
  - {model: judge, input_per_mtok: 0.50, output_per_mtok: 2.00}
gateway:
  providers:
    local:
      provider: openai_compatible
      base_url: ${MODEL_URL:-http://127.0.0.1:8796}/v1
