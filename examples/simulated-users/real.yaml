# yaml-language-server: $schema=.oloproof/schemas/oloproof.schema.json
# Replays chats that stand in for the desk's logs. They are made up.
version: 1
project: shop-desk-logs
dataset: data/logged_chats.jsonl
system: {name: logged-chats, callable: logged:replay}
evaluators:
  - {type: conversation_completed}
