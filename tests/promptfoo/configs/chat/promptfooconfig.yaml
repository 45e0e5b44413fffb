prompts:
  - file://chat.json
  - file://chat.yaml
  - file://loop.j2
  - label: history
    raw: >-
      [{% for turn in turns %}{"role": "user", "content": {{ turn.text | dump }}},{% endfor %}
      {"role": "user", "content": {{ question | dump }}}]
providers:
  - {id: "openai:chat:gpt-4o-mini", config: {apiBaseUrl: "SERVER/v1"}}
defaultTest:
  vars: {tone: dry, turns: [{text: "Hi <you>"}]}
  assert: [{type: contains, value: "{{ question }}"}]
tests:
  - {description: quoted pass, vars: {question: 'Is "it" late?'}}
  - {description: other tone fail, vars: {question: Why, tone: warm}, assert: [{type: equals, value: "no"}]}
