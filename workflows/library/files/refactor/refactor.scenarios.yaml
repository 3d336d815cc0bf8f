model: refactor.yaml
scenarios:
  - name: covered code needs no new tests
    start: {goal: Split the parser}
    steps:
      - {complete: survey, outputs: {covered: true}}
      - {complete: restructure, checks: {test: fail}, refused: not met}
      - {complete: restructure, checks: {test: pass}}
      - {complete: compare, outputs: {same: true}, expect: {status: completed, not_passed: pin}}

  - name: untested code gets tests first
    steps:
      - {complete: survey, outputs: {covered: false}, expect: {activities: pin}}
      - {complete: pin, expect: {activities: restructure}}

  - name: an agent that cannot pin the behaviour asks
    steps:
      - {complete: survey, outputs: {covered: false}}
      - {complete: pin, error: {code: STUCK, message: It needs a database}, expect: {checkpoint: stuck, text: needs a database}}
      - {answer: stop, expect: {status: failed, not_passed: restructure}}

  - name: the person gives up
    steps:
      - {complete: survey, outputs: {covered: true}}
      - {complete: restructure, error: STUCK}
      - {answer: retry, comment: Keep a wrapper, expect: {activities: restructure, text: Keep a wrapper}}
      - {complete: restructure, error: STUCK}
      - {answer: stop, expect: failed}

  - name: a difference that stays goes to the person, who can grant two more rounds
    steps:
      - {complete: survey, outputs: {covered: true}}
      - &restructure {complete: restructure}
      - &differs {complete: compare, outputs: {same: false, differences: Errors come in another order}}
      - expect: {activities: restructure, text: another order}
      - *restructure
      - *differs
      - *restructure
      - *differs
      - answer: retry
      - *restructure
      - *differs
      - *restructure
      - *differs
      - *restructure
      - *differs
      - {answer: accept, expect: {status: completed, times: {restructure: 6}}}
