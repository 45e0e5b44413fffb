# yaml-language-server: $schema=.oloproof/schemas/oloproof.schema.json
# A support desk, tested by 30 simulated customers. It has a stand-in for their model.
version: 1
project: shop-desk
dataset: data/customers.jsonl
system:
  name: desk
  callable: desk:serve
  simulated_user:
    provider: openai_compatible
    base_url: ${USER_MODEL_URL:-http://127.0.0.1:8797}/v1
    model: stand-in
    max_turns: 6
evaluators:
  - {type: conversation_completed}
  - {type: goal_reached}
  - {type: turns_to_goal, max_turns: 3}
  - {type: every_turn, criterion: no_promises, not_contains: [guarantee], casefold: true}
