model: code-review.yaml
scenarios:
  - name: a review asks nothing
    steps:
      - {complete: examine, outputs: {read_all: true}, checks: {test: pass}}
      - {complete: report, outputs: {verdict: approve}, expect: {status: completed, variables: {tests_pass: true}}}

  - name: failing tests are a finding, not an obstacle
    steps:
      - {complete: examine, outputs: {read_all: true}, checks: {test: fail}, expect: {activities: report, text: The tests fail}}

  - name: a large change gets three passes, and the report admits the rest
    steps:
      - {complete: examine, outputs: {read_all: false}, expect: {activities: examine, text: left out}}
      - {complete: examine, outputs: {read_all: false}}
      - {complete: examine, outputs: {read_all: false}, expect: {activities: report, text: did not read}}

  - name: the agent asks what to review
    steps:
      - {complete: examine, error: {code: STUCK, message: There is no diff}, expect: {checkpoint: stuck, text: no diff}}
      - {answer: retry, comment: The last commit, expect: {activities: examine, text: The last commit}}
      - {complete: examine, outputs: {read_all: true}}
      - {complete: report, error: STUCK}
      - {answer: stop, expect: failed}
