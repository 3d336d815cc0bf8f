model: activities.bpmn
scenarios:
  - name: a loop runs while its condition holds
    process: while
    steps:
      - {complete: a, outputs: {more: true}, expect: {activities: [a]}}
      - {complete: a, outputs: {more: false}, expect: {activities: [b]}}

  - name: a loop stops at its maximum
    process: while
    start: {more: true}
    steps:
      - {complete: [a, a, a], expect: {activities: [b]}}

  - name: a loop's condition can raise an incident
    process: while
    steps:
      - {complete: a, expect: {incident: BAD_EXPRESSION at a}}
      - {resolve: {more: false}, expect: {activities: [b], times: {a: 1}}}

  - name: a loop can test first
    process: test-first
    start: {n: 5}
    steps:
      - expect: {activities: [b], times: {a: 0}}

  - name: a script runs in a loop
    process: test-first
    start: {n: 0}
    steps:
      - expect: {variables: {n: 3}}

  - name: results keep the order of the items
    process: collect
    start: {items: [x, y]}
    steps:
      - expect: {text: ["1: x", "2: y"]}
      - {complete: a, instance: 2, outputs: {size: 20}}
      - {complete: a, outputs: {size: 10}, expect: {activities: [b], variables: {sizes: [10, 20], size: null, item: null}}}

  - name: an empty collection is passed over
    process: collect
    start: {items: []}
    steps:
      - expect: {activities: [b], variables: {sizes: []}}

  - name: a collection that is no list is an incident
    process: collect
    start: {items: 3}
    steps:
      - expect: {incident: is not a list}
      - {resolve: {items: [x]}, expect: {activities: [a]}}

  - name: sequential instances stop at the completion condition
    process: in-turn
    start: {items: [x, y, z]}
    steps:
      - {complete: a, expect: {activities: [a], text: y}}
      - {complete: a, outputs: {found: true}, expect: {activities: [b]}}

  - name: a completion condition interrupts the other instances
    process: quorum
    start: {n: 3}
    steps:
      - {complete: a, expect: {activities: [a, a]}}
      - {complete: a, expect: {activities: [b]}}

  - name: a boundary event interrupts every instance
    process: quorum
    start: {n: 3}
    steps:
      - {send: stop, expect: {activities: [c]}}

  - name: too many instances are an incident
    process: quorum
    start: {n: 1000000000}
    steps:
      - expect: {incident: Work in batches}

  - name: a flow straight back into a multi-instance runs it again
    process: again
    start: {again: true}
    steps:
      - {complete: [a, a], expect: {activities: [a, a]}}
      - {complete: a, outputs: {again: false}}
      - {complete: a, expect: completed}

  - name: each instance's mapping reads its own earlier one
    process: chained
    steps:
      - {complete: a, instance: 2, outputs: {n: 20}}
      - {complete: a, outputs: {n: 10}, expect: {variables: {pairs: [[1, 20], [2, 40]]}}}

  - name: mappings keep a task's variables local
    process: mappings
    start: {customer: {name: Ana}}
    steps:
      - expect: {text: Dear Ana}
      - {complete: a, outputs: {score: 3}, expect: {variables: {customer: {name: Ana, score: 3}, score: null, who: null}}}

  - name: a subprocess's variable hides the outer one
    process: scopes
    start: {x: 1}
    steps:
      - {complete: a, outputs: {x: 9, y: 1}, expect: {text: x is 9}}
      - {complete: a2, expect: {variables: {x: 1, y: 1}}}

  - name: a called process reads the caller's variables and hands back its own
    process: calls
    start: {x: 1, secret: s}
    steps:
      - expect: {text: x=1 secret=s.}
      - {complete: a, outputs: {y: 2}, expect: {activities: [b], variables: {y: 2}}}

  - name: an error leaves a called process
    process: calls
    steps:
      - {complete: a, outputs: {y: 0}, expect: {activities: [c]}}

  - name: a sealed call passes only what is mapped
    process: sealed
    start: {x: 1, secret: s}
    steps:
      - expect: {text: x=7 secret=.}
      - {complete: a, outputs: {y: 2}, expect: {variables: {kept: 2, y: null, x: 1}}}

  - name: a process can call itself
    process: recursion
    start: {n: 3}
    steps:
      - {complete: a, expect: {status: completed, times: {call: 3}}}

  - name: endless recursion is an incident
    process: recursion
    start: {n: 100000}
    steps:
      - expect: {incident: STEP_LIMIT}

  - name: ad-hoc activities start in any order until the agent finishes
    process: free
    steps:
      - expect: {status: active, available: [a, b, work]}
      - {choose: [b, a], expect: {activities: [a, b], available: [a, b]}}
      - {choose: work, refused: cannot be finished now}
      - {choose: c, refused: starts when the workflow reaches it}
      - complete: [a, b]
      - choose: a
      - complete: a
      - {choose: work, expect: {activities: [c], available: []}}
      - {choose: a, refused: not open}

  - name: two ad-hoc activities meet at a parallel join
    process: free-join
    steps:
      - choose: a
      - {complete: a, expect: {available: [a, b]}}
      - choose: b
      - {complete: b, expect: {activities: [c]}}
      - choose: a
      - {complete: c, outputs: {done: true}, expect: completed}

  - name: an ad-hoc subprocess can let its remaining activities finish
    process: free-patient
    steps:
      - choose: [a, b]
      - {complete: a, outputs: {done: true}, expect: {activities: [b], available: []}}
      - {complete: b, expect: {activities: [c]}}

  - name: compensation goes in reverse order, with the data of the time
    process: compensate
    steps:
      - {complete: a, outputs: {booking: one, more: true}}
      - {complete: a, outputs: {booking: two, more: false}}
      - {complete: b, outputs: {booking: none}, expect: {activities: [undoB]}}
      - {complete: undoB, expect: {activities: [undoA], text: Cancel two}}
      - {complete: undoA, outputs: {refunded: true}, expect: {text: Cancel one}}
      - {complete: undoA, expect: {activities: [c], variables: {booking: none, refunded: true}}}

  - name: one activity is compensated, and only once
    process: undo-one
    steps:
      - {complete: [a, b], expect: {activities: [undoA]}}
      - {complete: undoA, expect: {activities: [undoB]}}
      - {complete: undoB, expect: {status: completed, times: {undoA: 1}}}

  - name: the way need not wait for compensation, and the process does
    process: undo-aside
    steps:
      - {complete: a, expect: {activities: [undoA, b]}}
      - {complete: b, expect: {activities: [undoA]}}
      - {complete: undoA, expect: {status: completed, times: {b: 1}}}

  - name: compensation reaches into subprocesses and instances
    process: undo-nested
    steps:
      - {complete: [a, a, b], expect: {activities: [c]}}
      - {complete: c, expect: {activities: [undoB]}}
      - {complete: undoB, expect: {text: Undo y}}
      - {complete: undoA, expect: {text: Undo x}}
      - {complete: undoA, expect: completed}

  - name: an event subprocess compensates its scope
    process: undo-on-error
    steps:
      - complete: a
      - {complete: b, error: OOPS, expect: {activities: [undoA]}}
      - {complete: undoA, expect: failed}

  - name: a cancelled transaction is compensated first
    process: transaction
    steps:
      - complete: a
      - {complete: b, outputs: {ok: false}, expect: {activities: [undoA]}}
      - {complete: undoA, expect: {activities: [d]}}
      - {complete: d, expect: completed}

  - name: a transaction that succeeds undoes nothing
    process: transaction
    steps:
      - complete: [a, c]
      - {complete: b, outputs: {ok: true}, expect: {status: completed, not_passed: [undoA, d]}}
