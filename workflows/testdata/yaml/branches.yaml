id: branches
inputs:
  lines: {type: number, default: 1}
  area: {type: string, default: docs}
  dry: {type: boolean, default: no}
activities:
  - id: prepare
    set: {doubled: = lines * 2, label: "{{area}}: {{doubled}} lines"}
  - id: weigh
    decide:
      rules:
        - {if: {area: [auth, billing]}, then: {depth: full, reviewers: 2}}
        - {if: {lines: "> 100"}, then: {depth: full, reviewers: 1}}
        - {if: {lines: [10..100], area: "!= 'docs'"}, then: {depth: usual, reviewers: 1}}
        - {then: {depth: light}}
    result: care
  - id: route
    next: [{if: care.depth == 'light' || dry, to: note}]
  - id: both
    parallel:
      - {id: code, do: "Code {{label}}"}
      - - {id: test, do: Test.}
        - {id: refuse, when: care.reviewers > 1, fail: TOO_RISKY}
    on_error: end
  - {id: note, when: "!dry", do: Note it.}
