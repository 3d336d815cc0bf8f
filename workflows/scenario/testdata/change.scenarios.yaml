model: ../../../testdata/examples/change/change.bpmn
scenarios:
  - name: a safe change needs no review
    start: {task: Rename the flag}
    steps:
      - expect: {activities: plan, steps: [read, outline], text: Rename the flag}
      - complete: plan
        outputs: {summary: Two edits}
        expect: {status: checkpoint, checkpoint: approve-plan, options: [approve, revise], text: Two edits}
      - answer: approve
      - complete: implement
        outputs: {risk: low}
      - complete: finish
      - expect: {status: completed, not_passed: review, variables: {verdict: approve}}

  - name: a risky change is planned twice and reviewed
    steps:
      - complete: plan
      - answer: Plan again
      - complete: plan
      - answer: approve
      - complete: implement
        outputs: {risk: high}
      - {complete: finish, refused: No activity finish is open}
      - answer: seen
      - complete: finish
        expect: {status: completed, times: {plan: 2}, passed: [implement, review, end]}
