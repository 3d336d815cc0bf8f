id: caller
inputs: {secret: {default: kept}}
activities:
  - id: delegate
    call: callee
    with: {task: "Tidy up, {{secret}}"}
    take: {outcome: summary}
    on_error: {code: NO_WAY, to: end}
  - {id: tell, do: "Tell of {{outcome}}."}
