id: feature
version: 2.0.0
title: Build a feature
description: Plan, implement and test new behaviour. A small change takes two activities; a larger or riskier one is approved first and reviewed after.
rules:
  - Change only what the task needs, in the style of the code around it.
  - Never weaken, skip or delete a test to get past a check.
  - If you cannot meet a check honestly, end the activity with an error whose message says what you tried and what you need.
inputs:
  task: {type: string, required: true, description: What to build.}

activities:
  - id: plan
    name: Plan
    do: |
      Read the code that the task touches, its callers and its tests, and look for something to reuse. If the task can be read two ways, ask with yield_checkpoint. Then plan the smallest change that does the whole job. Edit nothing yet.
      {{"The person wants the plan changed: " + feedback}}
    scope: read-only
    outputs:
      plan: {type: string, description: "In a few lines: the edits, the tests that will prove them, and what you assume."}
      size: {type: string, values: [small, medium, large], description: "small: about 50 lines or fewer, tests aside, and one evident way to do it. large: a new component, or several of them change."}
      risk: {type: string, values: [low, high], description: "high if a mistake could break existing callers, corrupt data, weaken security or cost money."}

  - id: choose-depth
    name: Choose the depth
    decide:
      rules:
        - {if: {risk: high}, then: full}
        - {if: {size: large}, then: full}
        - {if: {size: medium}, then: standard}
        - {if: {verdict: revise}, then: standard, description: Whoever sent a plan back sees the next one.}
        - {then: light}
    result: depth
    next: [{if: depth == 'light', to: implement}]

  - id: approve
    name: Approve the plan
    ask: |
      Go ahead with this plan? (size {{size}}, risk {{risk}})
      {{plan}}
    variable: verdict
    comment: feedback
    options:
      approve: {label: Go ahead}
      revise: {label: Plan again, to: plan}
      stop: {label: Stop, to: stopped}

  - id: implement
    name: Implement
    do: |
      Carry out the plan. Add tests that would fail without the change, for its edge cases and errors too, and update any docs that it makes untrue.
      {{if verdict == 'approve' then "The person approved it, and says: " + feedback else ""}}
      {{if review == 'fix' then "First fix what your review found: " + findings else ""}}
      {{"The person says: " + advice}}
    prove: feature
    outputs:
      summary: {type: string, description: "What changed, where you left the plan, and what is not done."}
    next: [{if: "depth == 'light' && change.code_lines <= 150", to: end}]
    on_error: stuck

  - id: review
    name: Review your diff
    do: Read the whole diff, new files too, as if someone else had written it, against the task and the resource self-review. Edit nothing here.
    scope: read-only
    resources: [self-review]
    outputs:
      review: {type: string, values: [clean, fix], description: fix only for a fault that should block a merge.}
      findings: {type: string, description: "Each fault with its file and line, or what you checked to find none."}
    next:
      - {if: review == 'fix', to: implement, max: 2, else: sign-off}
      - {if: "depth == 'full' || change.code_lines > 400", to: sign-off}
      - {to: end}

  - id: sign-off
    name: Sign off
    ask: |
      {{if review == 'fix' then "After two rounds of fixes the review still finds faults." else if risk == 'high' then "The plan called this change risky." else "This change is large."}} It changes {{change.lines}} lines in {{change.files}} files; `lockstep diff latest` shows them. Accept it?
      Done: {{summary}}
      Review ({{review}}): {{findings}}
    comment: advice
    options:
      accept: {label: Accept, to: end}
      rework: {label: Keep working, to: implement}

  - id: stuck
    name: Ask for help
    ask: "The agent is stuck: {{error.message}}"
    comment: advice
    options:
      retry: {label: Try again, to: implement}
      stop: {label: Stop and leave the edits as they are, to: stopped}

  - {id: stopped, name: Stopped, fail: STOPPED}
