model: gateways.bpmn
scenarios:
  - name: no flow applies until a person sets the variable
    process: no-flow
    start: {x: 0}
    steps:
      - expect: {status: incident, incident: [NO_FLOW at xor, "x > 1; x < 0"]}
      - {resolve: {x: 2}, expect: {activities: [a], incident: []}}

  - name: a condition on a variable that is not set names it
    process: no-flow
    steps:
      - expect: {incident: [BAD_EXPRESSION, x]}
      - {resolve: {x: -1}, expect: {activities: [b]}}

  - name: a cancelled case leaves nothing open
    process: no-flow
    steps:
      - {cancel: wrong workflow, expect: {status: terminated, incident: []}}

  - name: a conditional flow out of an activity
    process: conditional-flows
    steps:
      - {complete: a, outputs: {x: 2}, expect: {activities: [always, big]}}

  - name: a default flow out of an activity
    process: conditional-flows
    steps:
      - {complete: a, outputs: {x: 0}, expect: {activities: [always, small]}}

  - name: an inclusive join fires when the other branch leaves by an error
    process: join-after-error
    steps:
      - {complete: a, expect: {activities: [b]}}
      - {complete: b, error: OOPS, expect: {activities: [c]}}
      - {complete: c, expect: completed}

  - name: a flow into an inclusive join that is taken twice strands no token
    process: join-twice
    steps:
      - {complete: [a, a2], expect: {activities: [b]}}
      - {complete: b, expect: {activities: [c, c]}}
      - {complete: [c, c], expect: completed}

  - name: an inclusive join in a loop waits again each round
    process: join-in-loop
    start: {x: 2}
    steps:
      - {complete: a, expect: {activities: [b]}}
      - {complete: b, expect: {activities: [c]}}
      - {complete: c, outputs: {again: true, x: 1}, expect: {activities: [a]}}
      - {complete: a, expect: {activities: [c]}}
      - {complete: c, outputs: {again: true, x: 2}}
      - {complete: b, expect: {activities: [a]}}
      - {complete: a, expect: {activities: [c]}}
      - {complete: c, outputs: {again: false}, expect: completed}

  - name: an inclusive join waits while a boundary event could lead to it
    process: join-behind-boundary
    steps:
      - {complete: a, expect: {activities: [b]}}
      - {wait: 1h, expect: {activities: [c]}}
      - {complete: c, expect: {status: completed, times: {c: 1}}}

  - name: an inclusive join fires once the boundary event cannot occur
    process: join-behind-boundary
    steps:
      - {complete: a, expect: {activities: [b]}}
      - {complete: b, expect: {activities: [c]}}

  - name: a token at a join goes with its interrupted subprocess
    process: join-interrupted
    steps:
      - {complete: a, expect: {activities: [b]}}
      - {send: stop, expect: {activities: [c]}}
      - {complete: c, expect: completed}

  - name: the message wins the race
    process: first-event
    steps:
      - {wait: 47h, expect: {awaiting: [paid, timeout]}}
      - {send: paid, variables: {amount: 5}, expect: {activities: [a], awaiting: [], variables: {amount: 5}}}

  - name: the timer wins the race
    process: first-event
    steps:
      - {wait: 2d, expect: {activities: [b], awaiting: []}}

  - name: a join that nothing can reach is an incident
    process: deadlock
    steps:
      - {complete: a, expect: {incident: DEADLOCK at and}}
      - {resolve: {}, expect: {incident: DEADLOCK at and}}
