# Every key of format 1. Records pin such text, so what it compiles to must never change.
lockstep: 1
id: everything
version: 1.10
title: Everything
description: Uses <every> key & "more".
strict: true
rules: [Be brief.]
inputs:
  files: {type: list, required: true, description: What to look at.}
  size: {type: string, values: [small, large], default: small}
  dry: {type: boolean, default: no}

activities:
  - id: prepare
    set: {total: = count(files), greeting: "Hello {{size}}", ratio: 1.50}

  - id: depth
    decide:
      hit: first
      rules:
        - {if: {size: small, total: "< 3"}, then: light, description: Little to do.}
        - {if: {size: [small, large], total: [3..9]}, then: usual}
        - {then: full}
    result: care

  - id: route
    next: [{if: "!dry && care == 'full'", to: work}, {to: both}]

  - id: work
    name: Work
    when: total > 0
    do: "{{greeting}}. Work."
    rules: [No shortcuts.]
    steps:
      - Look.
      - {id: edit, do: Edit., technique: small-steps, when: "!dry"}
    outputs:
      risk: {type: string, values: [low, high], required: false, description: How risky.}
    checks:
      - test
      - {name: lint, expect: fail, match: "^x", result: linted, optional: true}
    scope: {allow: ["src/**"], deny: ["@tests"]}
    resources: [review-checklist]
    next: [{if: risk == 'high', to: work, max: 2, else: agree}]
    on_error: [{code: FLAKY, to: work, max: 1, else: agree}, {to: agree}]
    timeout: {after: 1h30m, to: agree}

  - id: agree
    ask: Go on?
    comment: why
    default: go
    auto_advance: 30s
    options:
      go: {label: Go on, set: {agreed: true}}
      back: {label: Back, to: work, max: 3, else: given-up}

  - id: both
    parallel:
      - {id: left, do: Left., scope: read-only}
      - - {id: pause, wait: 2d}
        - {id: deployed, wait_for: deployed}

  - id: each
    for_each: {item: file, in: files, parallel: true, until: verdict == 'stop', collect: verdict, into: verdicts}
    activities:
      - id: look
        do: Look at {{file}}.
        outputs: {verdict: string}
        next: [{if: verdict == 'again', to: look, max: 1, else: end}]

  - id: polish
    do: Polish.
    outputs: {rough: boolean}
    repeat: {while: rough, max: 3, at_least_once: true}

  - id: rounds
    repeat: {while: loopCounter < total, max: 5}
    activities: [{id: round, do: Go round.}]

  - id: chores
    any_order:
      - {id: sweep, do: Sweep., outputs: {clean: boolean}}
      - {id: dust, do: Dust.}
    until: clean == true

  - id: errands
    any_order: [{id: shop, do: Shop.}, {id: post, do: Post.}]

  - id: notify
    connector: http:post
    with: {url: "https://example.com/{{size}}"}
    result: reply
    retries: 2
    attempt_timeout: 45s

  - id: sign
    ask: Sign?
    when: "!dry"
    variable: signed
    assurance: identified
    approver: lead

  - id: delegate
    call: change
    with: {task: = greeting}
    take: {plan: summary}
    next: end

  - {id: given-up, name: Given up, fail: GIVEN_UP}
