model: drawing.bpmn
scenarios:
  - name: labelled branches are offered by their first activities
    process: labels
    steps:
      - expect: {status: active, available: [ship, refuse], text: ["In stock?", "No: refuse"]}
      - {choose: [ship, refuse], refused: cannot be chosen together}
      - {choose: refuse, expect: {activities: [refuse], available: []}}

  - name: after a user task, the branches are its options
    process: asked
    steps:
      - expect: {options: [xor-a, xor-b]}
      - {answer: Rejected, expect: {activities: [b]}}

  - name: an inclusive gateway takes several
    process: several
    steps:
      - {choose: "a, c", expect: {activities: [a, c]}}
      - {complete: a, expect: {activities: [c]}}
      - {complete: c, expect: {activities: [d]}}

  - name: a checkpoint offers an inclusive gateway's combinations
    process: asked-several
    steps:
      - {answer: Mail + Phone, expect: {activities: [a, b]}}

  - name: a condition that can be run goes first
    process: prose
    start: {amount: 200}
    steps:
      - expect: {activities: [a]}

  - name: prose and unknown functions are choices
    process: prose
    start: {amount: 1}
    steps:
      - expect: {available: [b, c, d]}
      - {choose: d, expect: {activities: [d]}}

  - name: simple JUEL runs
    process: juel
    start: {tier: gold, blocked: false}
    steps:
      - expect: {activities: [a]}

  - name: JUEL's empty and properties
    process: juel
    start: {tier: gold, blocked: true, notes: "", order: {total: 1}}
    steps:
      - expect: {activities: [b]}

  - name: JUEL that is false
    process: juel
    start: {tier: iron, blocked: false, notes: x, order: {total: 1}}
    steps:
      - expect: {activities: [c]}

  - name: events that are only described are sent by name
    process: described
    steps:
      - {send: one week, expect: {activities: [a]}}
      - {send: Customer leaves, expect: {activities: [b]}}

  - name: with no start event, tasks bound to nothing are the agent's
    process: unbound
    steps:
      - {complete: [a, b, c, d, e, f], expect: completed}

  - name: the agent decides a loop in prose
    process: prose-loop
    steps:
      - {complete: a, expect: {available: [a, a.done]}}
      - choose: a
      - complete: a
      - {choose: a.done, expect: {activities: [b]}}

  - name: the standard's own loop data, and a script that gives a context
    process: standard-data
    start: {lines: [x, y]}
    steps:
      - {complete: a, outputs: {price: 2}, expect: {text: Price y}}
      - {complete: a, outputs: {price: 3}, expect: {variables: {prices: [2, 3], total: 5}}}
