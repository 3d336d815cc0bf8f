model: check.yaml
scenarios:
  - name: a change whose tests pass
    steps:
      - {complete: change, checks: {test: pass}, expect: completed}

  - name: a change that cannot be proven
    steps:
      - {complete: change, error: STUCK, expect: failed}

  - name: a fix whose tests pass
    start: {kind: fix}
    steps:
      - {complete: fix, checks: {test: pass}, expect: completed}

  - name: a fix that cannot be proven
    start: {kind: fix}
    steps:
      - {complete: fix, error: STUCK, expect: failed}

  - name: a feature whose tests pass
    start: {kind: feature}
    steps:
      - {complete: feature, checks: {test: pass}, expect: completed}

  - name: a feature that cannot be proven
    start: {kind: feature}
    steps:
      - {complete: feature, error: STUCK, expect: failed}

  - name: a refactor whose tests pass
    start: {kind: refactor}
    steps:
      - {complete: refactor, checks: {test: pass}, expect: completed}

  - name: a refactor that cannot be proven
    start: {kind: refactor}
    steps:
      - {complete: refactor, error: STUCK, expect: failed}
