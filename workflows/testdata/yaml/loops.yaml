id: loops
activities:
  - id: draft
    do: Draft. {{error.code}} {{error.message}}
    on_error:
      - {code: FLAKY, to: draft, max: 1, else: failed}
      - {to: help}
  - id: judge
    do: Judge.
    outputs: {good: boolean}
    next:
      - {if: "!good", to: draft, max: 2, else: help}
      - {to: end}
  - id: help
    ask: Go on?
    options: {again: {to: draft}, stop: Stop}
  - {id: failed, fail: GIVEN_UP}
