# yaml-language-server: $schema=.oloproof/schemas/release.schema.json
version: 1
rules:
  - {id: knows-capitals, metric: names_capital, min: 0.75}
  - {id: answers-soon, metric: median_latency, max: 5000}
