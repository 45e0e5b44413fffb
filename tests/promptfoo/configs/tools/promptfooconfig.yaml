prompts: ["{{ city }}"]
providers:
  - {id: "openai:chat:gpt-4o-mini", config: {apiBaseUrl: "SERVER/v1", tools: "file://tools.yaml"}}
tests:
  - {description: name pass, vars: {city: Oslo}, assert: [{type: javascript, value: "output[0].function.name === 'weather'"}]}
  - {description: text pass, vars: {city: Oslo}, assert: [{type: contains, value: weather}]}
  - description: arguments fail
    vars: {city: Oslo}
    assert: [{type: equals, value: {city: Rome}, transform: "JSON.parse(output[0].function.arguments)"}]
  - {description: python pass, vars: {city: Oslo}, assert: [{type: python, value: "'Oslo' in output[0]['function']['arguments']"}]}
