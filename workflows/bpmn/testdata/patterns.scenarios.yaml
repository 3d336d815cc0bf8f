model: patterns.bpmn
scenarios:
  - name: pattern 1, sequence
    process: sequence
    steps:
      - expect: {activities: [a]}
      - {complete: a, expect: {activities: [b]}}
      - {complete: b, expect: completed}

  - name: patterns 2 and 3, parallel split and synchronisation
    process: parallel
    steps:
      - expect: {activities: [a, b]}
      - {complete: b, expect: {activities: [a]}}
      - {complete: a, expect: {activities: [c]}}
      - {complete: c, expect: completed}

  - name: patterns 4 and 5, exclusive choice and simple merge
    process: exclusive
    start: {x: 2}
    steps:
      - {complete: a, expect: {activities: [c], not_passed: b}}

  - name: pattern 4, the default flow
    process: exclusive
    start: {x: 0}
    steps:
      - {complete: b, expect: {activities: [c]}}

  - name: patterns 6 and 7, multi-choice and synchronising merge
    process: inclusive
    start: {x: 3}
    steps:
      - expect: {activities: [a, b]}
      - {complete: a, expect: {activities: [b]}}
      - {complete: b, expect: {activities: [d]}}
      - {complete: d, expect: completed}

  - name: pattern 7, a branch that was not taken is not awaited
    process: inclusive
    start: {x: 2}
    steps:
      - {complete: a, expect: {activities: [d]}}

  - name: pattern 6, the default flow
    process: inclusive
    start: {x: 0}
    steps:
      - {complete: c, expect: {activities: [d]}}

  - name: pattern 8, multi-merge
    process: multi-merge
    steps:
      - {complete: a, expect: {activities: [b, c]}}
      - {complete: b, expect: {activities: [c, c]}}
      - {complete: [c, c], expect: {status: completed, times: {end: 2}}}

  - name: pattern 9, discriminator
    process: discriminator
    steps:
      - {complete: b, expect: {activities: [a, c]}}
      - {complete: c, expect: {activities: [a]}}
      - {complete: a, expect: {status: completed, times: {c: 1}}}

  - name: pattern 10, arbitrary cycles
    process: cycles
    start: {x: 0}
    steps:
      - {complete: b, outputs: {again: true}, expect: {activities: [a]}}
      - {complete: a, expect: {activities: [b]}}
      - {complete: b, outputs: {again: false}, expect: completed}

  - name: pattern 11, implicit termination
    process: implicit-end
    steps:
      - {complete: a, expect: {activities: [b]}}
      - {complete: b, expect: completed}

  - name: pattern 12, multiple instances without synchronisation
    process: unsynchronised
    steps:
      - expect: {activities: [a, a, b]}
      - {complete: b, expect: {activities: [a, a]}}
      - {complete: [a, a], expect: completed}

  - name: pattern 13, multiple instances known at design time
    process: design-time
    steps:
      - expect: {activities: [a, a]}
      - {complete: a, expect: {activities: [a]}}
      - {complete: a, expect: {activities: [b]}}

  - name: pattern 14, multiple instances known at run time
    process: run-time
    start: {items: [x, y, z]}
    steps:
      - expect: {activities: [a, a, a], text: [Item x, Item y, Item z]}
      - {complete: [a, a, a], expect: {activities: [b]}}

  - name: pattern 15, multiple instances not known beforehand
    process: open-ended
    steps:
      - {send: more, expect: {activities: [a]}}
      - {send: more, expect: {activities: [a, a]}}
      - {send: enough, expect: {activities: [a, a]}}
      - {complete: a, expect: {activities: [a]}}
      - {complete: a, expect: {activities: [b]}}

  - name: pattern 16, deferred choice
    process: deferred
    steps:
      - expect: {status: waiting, awaiting: [yes, no]}
      - {send: no, expect: {activities: [b], awaiting: []}}

  - name: pattern 17, interleaved routing
    process: interleaved
    steps:
      - expect: {available: [a, b]}
      - {choose: b, expect: {activities: [b], available: []}}
      - {choose: a, refused: what is open in work must be completed first}
      - {complete: b, outputs: {b_done: true}}
      - choose: a
      - {complete: a, outputs: {a_done: true}, expect: completed}

  - name: pattern 18, milestone
    process: milestone
    steps:
      - {send: yes, refused: Nothing waits}
      - complete: a
      - {send: yes, expect: {activities: [b, c]}}
      - complete: b
      - {send: yes, refused: Nothing waits}

  - name: pattern 19, cancel activity
    process: cancel-activity
    steps:
      - {send: stop, expect: {activities: [b], not_passed: a}}

  - name: pattern 20, cancel case
    process: cancel-case
    steps:
      - {send: stop, expect: {status: completed, activities: [], not_passed: a}}
