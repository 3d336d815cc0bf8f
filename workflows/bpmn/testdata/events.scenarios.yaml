model: events.bpmn
scenarios:
  - name: timers take a duration, a date, an expression and a shared definition
    process: timers
    start: {delay: PT10S}
    steps:
      - {wait: 89m, expect: waiting}
      - {wait: 1m, expect: {activities: [a]}}
      - complete: a
      - {wait: 22h29m, expect: waiting}
      - {wait: 1m, expect: {activities: [b]}}
      - complete: b
      - {wait: 10s, expect: {activities: [c]}}
      - complete: c
      - {wait: 5m, expect: completed}

  - name: a date that has passed is due at once, and a bad duration is an incident
    process: timers
    start: {delay: soon}
    steps:
      - wait: 3d
      - {complete: a, expect: {activities: [b]}}
      - {complete: b, expect: {incident: "The timer computed cannot be set"}}
      - resolve: {delay: !feel 'duration("PT1M")'}
      - {wait: 1m, expect: {activities: [c]}}

  - name: a cycle fires as often as it says, and a timeout interrupts
    process: reminders
    steps:
      - {wait: 1h, expect: {activities: [a, remind]}}
      - {wait: 3h, expect: {activities: [a, remind, remind], awaiting: [late]}}
      - {wait: 1h, expect: {activities: [remind, remind, b]}}

  - name: timers go with their activity
    process: reminders
    steps:
      - {complete: a, expect: {status: completed, awaiting: []}}

  - name: a message goes to the wait with its key
    process: correlated
    steps:
      - {send: paid, refused: "order = A, B"}
      - {send: paid, variables: {order: C}, refused: correlation_key}
      - {send: paid, variables: {order: B}, expect: {activities: [ship], text: Ship B}}
      - {send: paid, variables: {correlation_key: A}, expect: {activities: [ship, ship], text: Ship A}}

  - name: a signal reaches every wait
    process: signals
    steps:
      - {complete: a, expect: {activities: [b, c]}}

  - name: a signal from outside reaches every wait
    process: signals
    steps:
      - {send: go, expect: {activities: [a, b, c]}}

  - name: a signal from an end event reaches its subprocess's boundary
    process: signal-out
    steps:
      - expect: {activities: [b]}

  - name: an error goes to the boundary that names it, and interrupts the subprocess
    process: errors
    steps:
      - {complete: a, outputs: {bad: true}, expect: {activities: [b]}}

  - name: any other error goes to the boundary that catches all
    process: errors
    steps:
      - {complete: a, error: {code: DISK, message: full}, expect: {activities: [c], text: "DISK: full"}}

  - name: an error end event in the process fails the case
    process: failing
    steps:
      - {complete: a, expect: {status: failed, activities: []}}

  - name: an agent's error needs a boundary
    process: failing
    steps:
      - {complete: a, error: OOPS, refused: no error boundary, expect: {activities: [a, b]}}

  - name: an error that nothing catches is an incident
    process: uncaught
    steps:
      - expect: {incident: UNCAUGHT_ERROR at fail}

  - name: an escalation can leave its subprocess running
    process: escalations
    steps:
      - expect: {activities: [a, c]}

  - name: an escalation can interrupt
    process: escalation-out
    steps:
      - {complete: a, expect: {activities: [c]}}

  - name: a conditional event fires each time that its condition becomes true
    process: conditions
    steps:
      - {complete: a, outputs: {level: 2}, expect: {activities: [a2, b]}}
      - {complete: a2, outputs: {level: 6}, expect: {activities: [a3, b, c]}}
      - {complete: a3, outputs: {level: 7}, expect: {activities: [b, c]}}
      - {send: hot, variables: {level: 0}}
      - {send: hot, variables: {level: 9}, expect: {activities: [b, c, c]}}

  - name: sending a conditional event does not make it true
    process: conditions
    steps:
      - {send: ready, expect: {activities: [a]}}

  - name: a link jumps
    process: links
    steps:
      - {complete: a, expect: {activities: [b]}}

  - name: a terminate event ends only its subprocess
    process: terminate
    steps:
      - {complete: a, expect: {activities: [c]}}

  - name: a multiple event takes any trigger, and a parallel one needs all
    process: any-of
    steps:
      - {send: ping, expect: {activities: [a], awaiting: []}}
      - complete: a
      - {send: go, expect: {awaiting: [pong]}}
      - {send: pong, expect: {activities: [b]}}

  - name: a multiple event throws every trigger
    process: throw-many
    steps:
      - {complete: a, expect: {activities: [b, c]}}

  - name: starting the case is the only start event's trigger
    process: started
    steps:
      - expect: {activities: [a], awaiting: []}

  - name: the first of several start events starts the process
    process: alternatives
    steps:
      - expect: waiting
      - {wait: 1h, expect: {activities: [b], awaiting: []}}
      - {complete: b, expect: completed}

  - name: a conditional start event looks at the start variables
    process: alternatives
    start: {level: 2}
    steps:
      - expect: {activities: [c], awaiting: []}

  - name: event subprocesses run beside the process, which waits for them
    process: handlers
    steps:
      - {send: pong, variables: {who: Ana}, expect: {activities: [a, b], text: From Ana}}
      - {wait: 2d, expect: {activities: [a, b, e, e]}}
      - {complete: [a, e, e], expect: {activities: [b]}}
      - {complete: b, expect: completed}

  - name: an interrupting event subprocess ends all else
    process: handlers
    steps:
      - send: pong
      - {send: halt, expect: {activities: [c], awaiting: []}}
      - {complete: c, expect: completed}

  - name: an event subprocess catches an error
    process: handlers
    steps:
      - {complete: a, error: OOPS, expect: {activities: [d]}}
      - {complete: d, error: OOPS, refused: no error boundary}

  - name: a conditional event subprocess
    process: handlers
    steps:
      - {send: start5, variables: {level: 2}, expect: {activities: [f]}}

  - name: an error from an event subprocess leaves its scope
    process: rethrow
    steps:
      - {complete: a, expect: {activities: [a2, d]}}
      - {complete: a2, error: OOPS, expect: {activities: [b]}}
      - {complete: b, expect: {activities: [c]}}
