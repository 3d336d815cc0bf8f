id: bugfix
version: 2.1.0
title: Fix a bug
description: Find the cause, show it with a failing test, then make that test pass.
rules:
  - Fix the cause, not the symptom, and change nothing else.
  - If you cannot meet a check honestly, end the activity with an error whose message says what you tried and what you need.
inputs:
  bug: {type: string, required: true, description: "What happens, and what should."}

activities:
  - id: diagnose
    name: Find the cause
    do: Make the bug happen if you can, and trace it back to the first place where something is wrong. Look for the same mistake elsewhere. Do not fix it yet, and remove any debug prints later.
    outputs:
      cause: {type: string, description: "The file and line, and why it goes wrong."}

  - id: reproduce
    name: Write a failing test
    do: |
      Add the smallest test that asserts the right behaviour, unless one fails for this bug already. It must run and fail on the code as it is; the fix comes next.
      {{"The person says: " + advice}}
    checks: [{name: test, expect: fail}]
    outputs:
      failure: {type: string, description: "The test's name, and the message that it fails with."}
    on_error: cannot-reproduce

  - id: fix
    name: Fix
    do: |
      Fix the cause, wherever it occurs, so that your test, if there is one, passes. Weaken no test; if an old one expects the bug, correct it.
      {{"The person says: " + advice}}
    prove: fix
    outputs:
      summary: {type: string, description: "What you changed, and anything related that is still wrong."}
    next: end
    on_error: stuck

  - id: cannot-reproduce
    name: Ask how to reproduce
    ask: "Lockstep has seen no test fail for this bug. The agent says: {{error.message}}"
    comment: advice
    options:
      retry: {label: Try again, to: reproduce}
      untested: {label: Accept a fix with no test that shows the bug, waives: NO_FAILING_TEST, to: fix}
      stop: {label: Stop, to: stopped}

  - id: stuck
    name: Ask for help
    ask: "The agent is stuck on the fix: {{error.message}}"
    comment: advice
    options:
      retry: {label: Try again, to: fix}
      retest: {label: Let it write another test first, to: reproduce}
      stop: {label: Stop and leave the edits as they are, to: stopped}

  - {id: stopped, name: Stopped, fail: STOPPED}
