id: tables
inputs: {lines: number}
activities:
  - {id: rate, decide: size, result: size}
  - id: assign
    decide:
      hit: collect
      rules:
        - {if: {size: large}, then: lead}
        - {if: {lines: "not(0, 1)"}, then: peer}
    result: all-reviewers
  - id: vote
    for_each: {item: reviewer, in: all-reviewers, collect: points, into: votes}
    ask: Does the {{reviewer}} agree?
    options:
      yes: {set: {points: 1}}
      no: {set: {points: -1.5}}
