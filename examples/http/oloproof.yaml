# yaml-language-server: $schema=.oloproof/schemas/oloproof.schema.json
# A service over HTTP, with retries, usage and a latency rule. It has a stand-in server.
version: 1
project: http-example
dataset: cases.csv
system:
  name: capitals-api
  http:
    url: ${CAPITALS_URL:-http://127.0.0.1:8795}/ask
    body: {question: "What is the capital of {{ input.country }}?"}
    output_path: answer
    usage: {input_tokens: usage.in, output_tokens: usage.out, model: model}
    # oloproof cannot see a service's code. Change this with every deployment.
    version: ${CAPITALS_VERSION:-1}
evaluators:
  - {type: contains, criterion: names_capital}
metrics:
  - {id: median_latency, type: quantile, quantile: 0.5, source: latency_ms}
pricing:
  - {model: stand-in, input_per_mtok: 1.00, output_per_mtok: 4.00}
