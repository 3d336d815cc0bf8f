model: bugfix.yaml
scenarios:
  - name: red, then green
    start: {bug: An empty list panics}
    steps:
      - complete: diagnose
      - {complete: reproduce, checks: {test: pass}, refused: not met}
      - {complete: reproduce, checks: {test: fail}}
      - {complete: fix, checks: {test: fail}, refused: not met}
      - {complete: fix, checks: {test: pass}, expect: completed}

  - name: the person sends a stuck agent back to its test
    steps:
      - complete: [diagnose, reproduce]
      - complete: fix
        error: {code: STUCK, message: My test shows another bug}
        expect: {checkpoint: stuck, text: another bug}
      - answer: retest
      - {complete: [reproduce, fix], expect: completed}

  - name: only the person can waive the test
    steps:
      - complete: diagnose
      - {complete: reproduce, error: {code: STUCK, message: It needs Windows}, expect: {checkpoint: cannot-reproduce, text: needs Windows}}
      - {answer: retry, comment: Fake the path, expect: {activities: reproduce, text: Fake the path}}
      - {complete: reproduce, error: STUCK}
      - answer: untested
      - {complete: fix, expect: completed}

  - name: the person gives up on reproducing
    steps:
      - complete: diagnose
      - {complete: reproduce, error: STUCK}
      - {answer: stop, expect: failed}

  - name: the person gives up on the fix
    steps:
      - complete: [diagnose, reproduce]
      - {complete: fix, error: STUCK}
      - {answer: retry, comment: Look at the cache, expect: {activities: fix, text: Look at the cache}}
      - {complete: fix, error: STUCK}
      - {answer: stop, expect: failed}
