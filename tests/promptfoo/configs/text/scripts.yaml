- {description: js pass, vars: {say: abc, n: 3}, assert: [{type: javascript, value: "output.length === context.vars.n"}]}
- {description: js templated fail, vars: {say: abc, n: 2}, assert: [{type: javascript, value: "output.length <= {{ n }}"}]}
- {description: js const pass, vars: {say: abc}, assert: [{type: javascript, value: "const n = output.length; n > 2"}]}
- {description: js prompt pass, vars: {say: abc}, assert: [{type: javascript, value: "context.prompt === 'Give abc'"}]}
- {description: js score fail, vars: {say: abc}, assert: [{type: javascript, value: "0.4", threshold: 0.5}]}
- {description: js throws fail, vars: {say: abc}, assert: [{type: not-javascript, value: "output.a.b"}]}
- {description: js file pass, vars: {say: abc}, assert: [{type: javascript, value: "file://check.js", config: {most: 3}}]}
- description: js body fail
  vars: {say: abc}
  assert:
    - type: javascript
      value: |
        console.log("checking");
        return {pass: false, score: 0.9, reason: "no"};
- description: scores pass
  vars: {say: abc}
  threshold: 0.6
  assert: [{type: javascript, value: "0.3"}, {type: python, value: "0.6"}]
- description: scores fail
  vars: {say: abc}
  threshold: 0.6
  assert: [{type: javascript, value: "0.1"}, {type: python, value: "0.6"}]
- {description: python pass, vars: {say: '{"a": 1}'}, assert: [{type: python, value: "json.loads(output)['a'] == 1"}]}
- {description: python text fail, vars: {say: abc}, assert: [{type: python, value: "'False'"}]}
- {description: not python pass, vars: {say: abc}, assert: [{type: not-python, value: "'z' in output"}]}
- {description: python raises fail, vars: {say: abc}, assert: [{type: not-python, value: "1 / 0"}]}
- {description: python file pass, vars: {say: abc, n: 3}, assert: [{type: python, value: "file://check.py"}]}
- {description: python named fail, vars: {say: abc}, assert: [{type: python, value: "file://check.py:graded", threshold: 0.8}]}
- description: python body pass
  vars: {say: abc}
  assert:
    - type: python
      value: |
        words = output.split()
        return len(words) == 1
