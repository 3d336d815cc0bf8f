id: refactor
version: 2.0.0
title: Refactor
description: Change the structure of code and not its behaviour. Every test that passed before still does, with the same expectations.
rules:
  - Keep behaviour as it is, errors and their order too. Report a bug that you find; do not fix it here.
  - If you cannot meet a check honestly, end the activity with an error whose message says what you tried and what you need.
inputs:
  goal: {type: string, required: true, description: "What to restructure, and to what end."}

activities:
  - id: survey
    name: Survey
    do: Read the code, every use of it and its tests. Plan small moves that each leave the tests passing. Edit nothing yet.
    scope: read-only
    outputs:
      moves: {type: string, description: "The moves, in order."}
      covered: {type: boolean, description: Whether a test would fail if you broke the behaviour that you will move.}
    next: [{if: covered, to: restructure}]

  - id: pin
    name: Pin the behaviour
    do: Add tests of what the code does today, through an interface that will stay. Add only test code.
    scope: {allow: ["@tests", "@inline-tests"]}
    prove: change
    on_error: stuck

  - id: restructure
    name: Restructure
    do: |
      Make the moves one at a time, and delete what they leave unused. In tests, update only names, imports and calls; keep every case and every expected value. Remove a test only with the dead code that it tests.
      {{if same == false then "First undo this change of behaviour: " + differences else ""}}
      {{"The person says: " + advice}}
    prove: refactor
    on_error: stuck

  - id: compare
    name: Compare
    do: "Read the whole diff for what tests miss: defaults, order of evaluation, error paths, exported names, and names used from strings or config. Edit nothing here."
    scope: read-only
    outputs:
      same: {type: boolean, description: Whether behaviour is unchanged.}
      differences: {type: string, description: "Each difference with its file and line, or what you checked to find none."}
    next:
      - {if: "!same", to: restructure, max: 2, else: differs}
      - {to: end}

  - id: stuck
    name: Ask for help
    ask: "The agent is stuck: {{error.message}}"
    comment: advice
    options:
      retry: {label: Try again, to: restructure}
      stop: {label: Stop and leave the edits as they are, to: stopped}

  - id: differs
    name: Ask about the difference
    ask: "After two rounds of fixes, behaviour still differs: {{differences}}"
    comment: advice
    options:
      accept: {label: Accept the difference, to: end}
      retry: {label: Keep working, to: restructure}

  - {id: stopped, name: Stopped, fail: STOPPED}
