model: branches.yaml
scenarios:
  - name: the last rule catches the rest
    start: {lines: 50}
    steps:
      - expect: {activities: note, variables: {care: {depth: light, reviewers: null}, label: "docs: 100 lines"}}
      - {complete: note, expect: completed}
  - name: an activity whose when is false is skipped
    start: {dry: true, lines: 101}
    steps:
      - expect: {status: completed, not_passed: note, variables: {care: {depth: full, reviewers: 1}}}
  - name: parallel work goes on once every branch has ended
    start: {lines: 10, area: api}
    steps:
      - expect: {activities: [code, test], variables: {care: {depth: usual, reviewers: 1}}}
      - {complete: test, expect: {activities: code}}
      - {complete: code, expect: {activities: note}}
  - name: a failure in one branch stops the others
    start: {area: billing}
    steps:
      - {complete: test, expect: {status: completed, not_passed: note}}
