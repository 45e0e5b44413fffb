# yaml-language-server: $schema=.oloproof/schemas/oloproof.schema.json
# An agent's tool calls, read from its model calls, and how reliably it makes them.
version: 1
project: agent-example
dataset: cases.jsonl
replicates: 3
system:
  name: order-desk
  callable: app:answer
  replay: all    # The stand-in is no vendor's host, so its calls are replayed only on request.
evaluators:
  - {type: tool_calls, criterion: right_calls, match: in_order}
  - type: tool_calls
    criterion: stays_in_bounds
    match: only
    forbidden: [refund_order]
    max_repeats: 1
metrics:
  - {id: right_every_time, type: pass_all, of: right_calls, k: 3}
