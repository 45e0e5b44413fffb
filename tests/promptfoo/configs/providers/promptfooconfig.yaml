prompts: [file://prompts.txt]
providers:
  - {id: "openai:gpt-4o", config: {apiBaseUrl: "SERVER/v1", temperature: 0.5, seed: 7}}
  - {id: "anthropic:messages:claude-sonnet-4-5", config: {apiBaseUrl: SERVER}}
  - {id: "azure:chat:deployed", config: {apiBaseUrl: SERVER, apiKeyEnvar: AZURE_API_KEY}}
  - {id: "google:gemini-2.5-flash", config: {apiBaseUrl: SERVER}}
  - {id: "openrouter:vendor/model", config: {apiBaseUrl: "SERVER/v1"}}
  - id: http
    config:
      url: SERVER/ask
      method: POST
      headers: {Content-Type: application/json}
      body: {messages: [{role: user, content: "{{ prompt }}"}]}
      transformResponse: json.choices[0].message.content
  - {id: "file://provider.py", config: {suffix: "!"}}
  - {id: "file://provider.mjs", config: {suffix: "?"}}
  - "exec: python program.py"
  - echo
tests:
  - {description: quotes pass, vars: {input: 'a "b" <c>', id: 7}, assert: [{type: contains, value: '"b" <c>'}]}
  - {description: absent var fail, vars: {input: a}, assert: [{type: contains, value: "7"}]}
