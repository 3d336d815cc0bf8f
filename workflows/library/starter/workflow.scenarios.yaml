# `lockstep test` runs these with no agent, and lists what none of them reaches.
model: WORKFLOW_ID.yaml
scenarios:
  - name: the second plan is approved and carried out
    start: {task: Rename the flag}
    steps:
      - complete: make-plan
      - answer: revise
      - complete: make-plan
        outputs: {plan: Two edits}
        expect: {checkpoint: approve-plan, text: Two edits}
      - answer: approve
      - {complete: carry-out, checks: {test: fail}, refused: not met}
      - {complete: carry-out, checks: {test: pass}, expect: completed}

  - name: a stuck agent asks for help
    steps:
      - complete: make-plan
      - answer: approve
      - complete: carry-out
        error: {code: STUCK, message: No database}
        expect: {checkpoint: ask-for-help, text: No database}
      - answer: retry
      - {complete: carry-out, error: STUCK}
      - {answer: stop, expect: failed}
