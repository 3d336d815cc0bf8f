model: tables.yaml
scenarios:
  - name: a DMN file's decision feeds a table that collects every match
    start: {lines: 500}
    steps:
      - expect: {text: Does the lead agree, variables: {size: large, all-reviewers: [lead, peer]}}
      - {answer: "yes", expect: {text: Does the peer agree}}
      - {answer: "no", expect: {status: completed, variables: {votes: [1, -1.5]}}}
  - name: with no match there is nobody to ask
    start: {lines: 1}
    steps:
      - expect: {status: completed, variables: {all-reviewers: []}}
