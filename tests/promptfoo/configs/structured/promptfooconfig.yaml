prompts: ["Give {{ json }}"]
providers:
  - id: openai:chat:gpt-4o-mini
    config:
      apiBaseUrl: SERVER/v1
      response_format: {type: json_schema, json_schema: {name: reply, schema: {type: object}}}
scenarios:
  - config: [{vars: {json: '{"a": 1}'}}, {vars: {json: '{"a": 2}'}}]
    tests:
      - {description: object pass, assert: [{type: javascript, value: "output.a > 0"}, {type: is-json}]}
      - {description: field fail, assert: [{type: equals, value: 3, transform: output.a}]}
