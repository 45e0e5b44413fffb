# yaml-language-server: $schema=.oloproof/schemas/oloproof.schema.json
# Retrieval, citations and faithfulness, with an index that a prepare step builds.
version: 1
project: rag-example
dataset: cases.jsonl
system:
  name: bicycle-shop
  callable: app:answer
  replay: all    # The stand-in is no vendor's host, so its calls are replayed only on request.
  prepare:
    - {name: index, callable: "app:build_index", outputs: [index.json]}
evaluators:
  - {type: recall, k: 2}
  - {type: mrr}
  - {type: citation_validity, citations: output.citations, require_citations: true}
  - type: faithfulness
    field: answer
    provider: openai_compatible
    base_url: ${MODEL_URL:-http://127.0.0.1:8797}/v1
    model: stand-in
