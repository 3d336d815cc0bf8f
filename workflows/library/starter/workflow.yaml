# Activities follow one another unless `next` or an option's `to` says otherwise.
# Try it with `lockstep test` and `lockstep show`; docs/reference/yaml.md lists every key.
id: WORKFLOW_ID
version: 0.1.0
title: WORKFLOW_ID
description: Say here when an agent should choose this workflow.
rules:
  - If you cannot meet a check honestly, end the activity with an error that says why.
inputs:
  task: {type: string, required: true, description: What to do.}

activities:
  - id: make-plan
    name: Plan
    do: "Work out how to do this: {{task}}"
    scope: read-only
    outputs:
      plan: {type: string, description: "The plan, in a few lines."}

  - id: approve-plan
    name: Approve the plan
    ask: "Go ahead with this plan? {{plan}}"
    options:
      approve: Go ahead
      revise: {label: Plan again, to: make-plan}

  - id: carry-out
    name: Carry it out
    do: Carry out the plan.
    checks: [test] # a command in .lockstep/config.yaml, which the server runs
    next: end
    on_error: ask-for-help

  - id: ask-for-help
    name: Ask for help
    ask: "The agent is stuck: {{error.message}}"
    options:
      retry: {label: Try again, to: carry-out}
      stop: Stop

  - {id: given-up, name: Given up, fail: GIVEN_UP}
