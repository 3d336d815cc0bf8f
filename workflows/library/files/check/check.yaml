id: check
version: 1.0.0
title: Check a change
description: A small change that no other workflow fits. Start this, make the edits, and have them judged by the tests.
inputs:
  kind: {type: string, values: [change, fix, feature, refactor], description: What the change claims. By default nothing.}

activities:
  - id: claim
    name: What does the change claim?
    next:
      - {if: 'kind == "fix"', to: fix}
      - {if: 'kind == "feature"', to: feature}
      - {if: 'kind == "refactor"', to: refactor}
      - {to: change}

  - id: change
    name: Change
    do: Make the change. Break no test, and skip or remove none.
    prove: change
    on_error: unproven
    next: end

  - id: fix
    name: Fix
    do: Fix the bug, with a test that fails without the fix.
    prove: fix
    on_error: unproven
    next: end

  - id: feature
    name: Add behaviour
    do: Add the behaviour, with a test that fails without it.
    prove: feature
    on_error: unproven
    next: end

  - id: refactor
    name: Restructure
    do: Change the structure of the code, and keep every test and expected value.
    prove: refactor
    on_error: unproven
    next: end

  - {id: unproven, name: Not proven, fail: NOT_PROVEN}
