model: publish.yaml
scenarios:
  - name: each condition sees what the steps before it set
    start: {topic: Otters}
    steps:
      - expect: {activities: draft, text: "Templates look like {{this}}."}
      - {complete: draft, outputs: {unclear: false}, expect: {activities: draft-write, text: "title: On Otters"}}
      - {complete: draft-write, outputs: {pages: []}, expect: {activities: draft-write-failed}}
      - {complete: draft-write-failed, outputs: {pages: [{name: a}, {name: b}, {name: c}]}, expect: {text: "Keep a?"}}
      - {answer: keep, expect: {text: "Keep b?"}}
      - {answer: keep, expect: {activities: review-count}}
      - {complete: review-count, outputs: {typos: 0}}
      - {complete: review-consider-proofread, outputs: {proofread_applies: true}, expect: {activities: read}}
      - {complete: read, expect: {text: Approved with 0 typos.}}
      - {complete: review-settle-3, expect: {status: completed, variables: {approved: true, heading: "=1+1"}}}
  - name: a loop ends at its bound, and a decision comes before the transitions
    start: {topic: Otters}
    steps:
      - {complete: draft, outputs: {unclear: false}}
      - {complete: draft-write, outputs: {pages: [{name: a}]}}
      - answer: keep
      - {complete: review-count, outputs: {typos: 9}}
      - {complete: review-count, outputs: {typos: 5}}
      - {complete: review-consider-proofread, outputs: {proofread_applies: false}, expect: {activities: abandon}}
      - {complete: abandon, expect: completed}
  - name: an option leads out of a loop
    start: {topic: Otters}
    steps:
      - {complete: draft, outputs: {unclear: false}}
      - {complete: draft-write, outputs: {pages: [{name: a}, {name: b}]}}
      - {answer: drop-all, expect: {activities: abandon}}
  - name: an option sets variables and skips an activity
    start: {topic: Otters}
    steps:
      - {complete: draft, outputs: {unclear: true}, expect: {checkpoint: go-on}}
      - {answer: "yes", expect: {status: completed, variables: {heading: Otters!, approved: false}}}
  - name: an option leads to another activity
    start: {topic: Otters}
    steps:
      - {complete: draft, outputs: {unclear: true}}
      - {answer: "no", expect: {activities: abandon}}
  - name: an option with no effect reaches the agent, and a loop over a list that is unset runs nothing
    start: {topic: Otters}
    steps:
      - {complete: draft, outputs: {unclear: true}}
      - {answer: later, expect: {activities: draft-heed-later, text: "The person answered: Ask me later"}}
      - {complete: draft-heed-later, expect: {activities: review-count}}
