model: native.bpmn
scenarios:
  - name: a check blocks, or sets its variable
    process: checked
    steps:
      - expect: {steps: [always]}
      - {complete: a, checks: {red: pass}, refused: red is not met}
      - {complete: a, checks: {red: fail, lint: fail}, expect: {checkpoint: ask, variables: {green: false}}}
      - {answer: done, expect: {activities: [b]}}

  - name: a checkpoint whose when is false is skipped
    process: checked
    start: {deep: true}
    steps:
      - expect: {steps: [always, sometimes]}
      - {complete: a, expect: {status: completed, not_passed: ask}}

  - name: a checkpoint in a loop asks again
    process: ask-again
    steps:
      - {answer: no, comment: not yet, expect: {checkpoint: ask, variables: {why: not yet}}}
      - {answer: yes, expect: {status: completed, variables: {why: null}}}

  - name: a decision picks the route, and its result is protected
    process: decided
    start: {size: 12}
    steps:
      - expect: {activities: [a], variables: {route: full}}
      - {complete: a, outputs: {route: light}, refused: route is protected}

  - name: each instance reads its own outputs
    process: own-outputs
    steps:
      - {complete: a, outputs: {note: first}}
      - {complete: a, outputs: {note: second}}
      - {complete: [b, b], expect: {text: [1 has first, 2 has second]}}

  - name: a called workflow needs its inputs, and gets its defaults
    process: needs-input
    steps:
      - expect: {incident: MISSING_INPUT}
      - {resolve: {topic: tea}, expect: {text: "tea, calm"}}
      - {complete: a, expect: {status: completed, variables: {tone: null}}}
