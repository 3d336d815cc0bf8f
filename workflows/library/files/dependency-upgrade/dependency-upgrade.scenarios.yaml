model: dependency-upgrade.yaml
scenarios:
  - name: a harmless upgrade takes two activities and asks nothing
    start: {dependency: left-pad}
    steps:
      - {complete: survey, outputs: {breaking: false}}
      - {complete: bump, checks: {test: pass, build: unconfigured}, expect: {status: completed, not_passed: [approve, adapt]}}

  - name: tests that break lead to adapting the code
    steps:
      - {complete: survey, outputs: {breaking: false}}
      - {complete: bump, checks: {test: fail}, expect: {activities: adapt}}
      - {complete: adapt, checks: {test: fail}, refused: not met}
      - {complete: adapt, checks: {test: pass}, expect: completed}

  - name: a breaking upgrade is approved, and adapted even if the tests pass
    steps:
      - {complete: survey, outputs: {breaking: true, upgrade: left-pad 1.3 to 2.0}, expect: {checkpoint: approve, text: 1.3 to 2.0}}
      - answer: approve
      - {complete: bump, checks: {test: pass}, expect: {activities: adapt}}

  - name: the person declines
    steps:
      - {complete: survey, error: {code: STUCK, message: The tests fail already}, expect: {checkpoint: not-ready, text: fail already}}
      - answer: retry
      - {complete: survey, outputs: {breaking: true}}
      - {answer: stop, expect: {status: failed, not_passed: bump}}

  - name: an upgrade that cannot start is stopped
    steps:
      - {complete: survey, error: STUCK}
      - {answer: stop, expect: failed}

  - name: an upgrade that pulls in ever more is undone
    steps:
      - {complete: survey, outputs: {breaking: false}}
      - {complete: bump, checks: {test: fail}}
      - {complete: adapt, error: {code: NEEDS_BUMP, message: its plugin}, expect: {activities: bump, text: its plugin}}
      - {complete: bump, checks: {test: fail}}
      - {complete: adapt, error: NEEDS_BUMP}
      - {complete: bump, checks: {test: fail}}
      - {complete: adapt, error: NEEDS_BUMP, expect: {checkpoint: stuck}}
      - answer: undo
      - {complete: undo, error: STUCK}
      - answer: undo
      - {complete: undo, expect: failed}

  - name: the person gives up
    steps:
      - {complete: survey, outputs: {breaking: false}}
      - {complete: bump, error: STUCK}
      - {answer: retry, comment: Use the mirror, expect: {activities: bump, text: Use the mirror}}
      - {complete: bump, checks: {test: fail}}
      - {complete: adapt, error: STUCK}
      - {answer: stop, expect: failed}
