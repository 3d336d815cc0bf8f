model: rounds.yaml
scenarios:
  - name: the test comes first, unless at_least_once is set
    start: {faults: 0}
    steps:
      - expect: {activities: rub}
      - {complete: rub, outputs: {shiny: false}, expect: {activities: rub}}
      - {complete: rub, outputs: {shiny: true}, expect: {checkpoint: confirm}}
      - {answer: done, expect: completed}
  - name: max ends the rounds, and each visit has as many
    start: {faults: 3}
    steps:
      - {complete: mend, outputs: {faults: 2}, expect: {text: round 2}}
      - {complete: mend, outputs: {faults: 1}, expect: {activities: rub}}
      - {complete: rub, outputs: {shiny: true}}
      - {answer: again, expect: {text: round 1}}
      - {complete: mend, outputs: {faults: 1}, expect: {text: round 2}}
