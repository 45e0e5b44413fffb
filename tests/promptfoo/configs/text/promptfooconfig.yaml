# Each test's description ends in its verdict. The stand-in model repeats the last message.
prompts: ["Give {{ say }}"]
providers:
  - id: openai:chat:gpt-4o-mini
    config: {apiBaseUrl: "SERVER/v1", inputCost: 0.001, outputCost: 0.002}
defaultTest:
  options:
    provider:
      text: {id: "openai:chat:judge", config: {apiBaseUrl: "SERVER/v1"}}
      embedding: {id: "openai:embedding:embedder", config: {apiBaseUrl: "SERVER/v1"}}
  assert:
    - {type: not-contains, value: forbidden}
assertionTemplates:
  capital: {type: contains, value: Paris}
tests:
  - {description: default fail, vars: {say: a forbidden word}}
  - {description: no assertion pass, vars: {say: anything}}
  - {description: default dropped pass, vars: {say: forbidden}, options: {disableDefaultAsserts: true}}
  - {description: reference pass, vars: {say: In Paris.}, assert: [{$ref: "#/assertionTemplates/capital"}]}
  - {description: contains case fail, vars: {say: paris}, assert: [{type: contains, value: Paris}]}
  - {description: contains number pass, vars: {say: just 1 item}, assert: [{type: contains, value: 1.0}]}
  - {description: icontains pass, vars: {say: PARIS}, assert: [{type: icontains, value: paris}]}
  - {description: templated pass, vars: {say: Rome, city: rome}, assert: [{type: contains, value: "{{ city | title }}"}]}
  - {description: any pass, vars: {say: b}, assert: [{type: contains-any, value: [a, b]}]}
  - {description: any text fail, vars: {say: b}, assert: [{type: contains-any, value: 'a, "b, c"'}]}
  - {description: all fail, vars: {say: b}, assert: [{type: contains-all, value: [a, b]}]}
  - {description: not all pass, vars: {say: b}, assert: [{type: not-contains-all, value: [a, b]}]}
  - {description: iall pass, vars: {say: A B}, assert: [{type: icontains-all, value: "a, b"}]}
  - {description: not iany fail, vars: {say: A}, assert: [{type: not-icontains-any, value: [a, b]}]}
  - {description: equals untrimmed fail, vars: {say: "yes "}, assert: [{type: equals, value: "yes"}]}
  - {description: equals newline pass, vars: {say: "yes\n"}, assert: [{type: equals, value: "yes"}]}
  - {description: equals number fail, vars: {say: "1.0"}, assert: [{type: equals, value: 1}]}
  - {description: equals object pass, vars: {say: '{"b": 2, "a": 1}'}, assert: [{type: equals, value: {a: 1, b: 2}}]}
  - {description: starts pass, vars: {say: "(a) first"}, assert: [{type: starts-with, value: "(a) f"}]}
  - {description: starts fail, vars: {say: "x\n(a)"}, assert: [{type: starts-with, value: "(a)"}]}
  - {description: regex pass, vars: {say: order 12}, assert: [{type: regex, value: '(?<n>\d+)$'}]}
  - {description: regex newline fail, vars: {say: "12\n\n"}, assert: [{type: regex, value: '\d$'}]}
  - {description: regex digit fail, vars: {say: "١٢"}, assert: [{type: regex, value: '\d'}]}
  - {description: json scalar pass, vars: {say: "12"}, assert: [{type: is-json}]}
  - {description: json fence fail, vars: {say: "```json\n{}\n```"}, assert: [{type: is-json}]}
  - {description: json schema fail, vars: {say: '{"a": "x"}'}, assert: [{type: is-json, value: "file://schema.json"}]}
  - {description: json format fail, vars: {say: '{"e": "no"}'}, assert: [{type: is-json, value: {properties: {e: {type: string, format: email}}}}]}
  - {description: json draft fail, vars: {say: '{"a": 1}'}, assert: [{type: is-json, value: {type: object, dependencies: {a: [b]}}}]}
  - {description: regex return fail, vars: {say: "a\rb"}, assert: [{type: regex, value: a.b}]}
  - {description: weighed rubric fail, vars: {say: KINDLY}, threshold: 0.99, assert: [{type: llm-rubric, value: Is polite}]}
  - {description: json inside pass, vars: {say: 'See {"b": 1} and {"a": 2}.'}, assert: [{type: contains-json, value: "file://schema.json"}]}
  - {description: json absent fail, vars: {say: nothing here}, assert: [{type: contains-json}]}
  - {description: similar pass, vars: {say: aab}, assert: [{type: similar, value: [zzz, aba], threshold: 0.9}]}
  - {description: similar fail, vars: {say: aab}, assert: [{type: similar, value: xyz}]}
  - {description: not similar pass, vars: {say: aab}, assert: [{type: not-similar, value: xyz}]}
  - {description: latency pass, vars: {say: a}, assert: [{type: latency, threshold: 60000}]}
  - {description: latency fail, vars: {say: slow}, assert: [{type: latency, threshold: 50}]}
  - {description: cost pass, vars: {say: a}, assert: [{type: cost, threshold: 0.03}]}
  - {description: cost fail, vars: {say: a}, assert: [{type: cost, threshold: 0.01}]}
  - {description: rubric pass, vars: {say: KINDLY}, assert: [{type: llm-rubric, value: Is polite}]}
  - {description: rubric fail, vars: {say: go}, assert: [{type: llm-rubric, value: Is polite}]}
  - {description: not rubric pass, vars: {say: go}, assert: [{type: not-llm-rubric, value: Is polite}]}
  - {description: rubric threshold fail, vars: {say: KINDLY}, assert: [{type: llm-rubric, value: Is polite, threshold: 0.95}]}
  - {description: factuality pass, vars: {say: KINDLY}, assert: [{type: factuality, value: A fact}]}
  - {description: factuality fail, vars: {say: go}, assert: [{type: factuality, value: A fact}]}
  - {description: weightless pass, vars: {say: a}, assert: [{type: contains, value: b, weight: 0, metric: has-b}]}
  - description: weights pass
    vars: {say: a}
    threshold: 0.75
    assert: [{type: contains, value: a, weight: 2, metric: has-a}, {type: contains, value: b}]
  - description: weights fail
    vars: {say: a}
    threshold: 0.75
    assert: [{type: contains, value: a}, {type: contains, value: b, weight: 2}]
  - description: set pass
    vars: {say: a}
    assert: [{type: assert-set, threshold: 0.5, assert: [{type: equals, value: a}, {type: equals, value: b}]}]
  - {description: array pass, vars: {say: [ab, ac], other: [x, y]}, assert: [{type: starts-with, value: a}]}
  - {description: file var pass, vars: {say: "file://said.txt"}, assert: [{type: equals, value: From a file.}]}
  - {description: var in var pass, vars: {say: "Hi {{ name }}", name: Ann}, assert: [{type: equals, value: Hi Ann}]}
  - {description: path transform pass, vars: {say: '{"a": [" X "]}'}, assert: [{type: equals, value: x, transform: "JSON.parse(output).a[0].trim().toLowerCase()"}]}
  - description: code transform fail
    vars: {say: "a,b"}
    options: {transform: "output.split(',')[0]"}
    assert: [{type: contains, value: b}]
  - file://more.csv
  - file://more.jsonl
  - file://more.json
  - file://scripts.yaml
