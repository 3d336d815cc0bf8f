model: feature.yaml
scenarios:
  - name: a small, safe change takes two activities and asks nothing
    start: {task: Add a --quiet flag}
    steps:
      - {complete: plan, outputs: {size: small, risk: low}}
      - {complete: implement, checks: {test: fail}, refused: not met}
      - complete: implement
        checks: {test: pass, lint: unconfigured, build: unconfigured}
        expect: {status: completed, variables: {depth: light}, not_passed: [approve, review]}

  - name: a change that was called small is reviewed once it measures more
    steps:
      - {complete: plan, outputs: {size: small, risk: low}}
      - {complete: implement, change: {lines: 300, code_lines: 200}, expect: {activities: review}}
      - {complete: review, outputs: {review: clean}, expect: {status: completed, not_passed: sign-off}}

  - name: 600 lines that were called small are signed off too
    steps:
      - {complete: plan, outputs: {size: small, risk: low}}
      - {complete: implement, change: {lines: 600, code_lines: 600}}
      - {complete: review, outputs: {review: clean}, expect: {checkpoint: sign-off, text: 600 lines}}

  - name: a medium change is approved and reviewed
    steps:
      - complete: plan
        outputs: {plan: Split the parser, size: medium, risk: low}
        expect: {checkpoint: approve, text: Split the parser}
      - answer: approve
      - complete: implement
      - complete: review
        outputs: {review: fix, findings: "parse.go:12 drops an error"}
        expect: {activities: implement, text: drops an error}
      - complete: implement
      - complete: review
        outputs: {review: clean}
        expect: {status: completed, not_passed: sign-off}

  - name: a risky change is signed off, however small
    steps:
      - {complete: plan, outputs: {size: small, risk: high}}
      - answer: approve
      - complete: implement
      - {complete: review, outputs: {review: clean}, expect: {checkpoint: sign-off, text: this change risky}}
      - {answer: rework, comment: Keep the old name, expect: {activities: implement, text: Keep the old name}}
      - complete: implement
      - {complete: review, outputs: {review: clean}}
      - {answer: accept, expect: completed}

  - name: a plan that was sent back cannot skip approval by shrinking
    steps:
      - {complete: plan, outputs: {size: large, risk: low}, expect: {variables: {depth: full}}}
      - {answer: revise, comment: Do less, expect: {activities: plan, text: Do less}}
      - {complete: plan, outputs: {size: small, risk: low}, expect: {checkpoint: approve}}
      - {answer: stop, expect: failed}

  - name: a review that never comes clean goes to the person
    steps:
      - {complete: plan, outputs: {size: medium, risk: low}}
      - answer: approve
      - complete: implement
      - {complete: review, outputs: {review: fix}}
      - complete: implement
      - {complete: review, outputs: {review: fix}}
      - complete: implement
      - {complete: review, outputs: {review: fix}, expect: {checkpoint: sign-off, text: still finds faults}}
      - {answer: accept, expect: {status: completed, times: {implement: 3}}}

  - name: a stuck agent asks for help
    steps:
      - {complete: plan, outputs: {size: small, risk: low}}
      - complete: implement
        error: {code: STUCK, message: The tests need a database}
        expect: {checkpoint: stuck, text: need a database}
      - {answer: retry, comment: It runs now, expect: {activities: implement, text: It runs now}}
      - {complete: implement, error: STUCK}
      - {answer: stop, expect: failed}
