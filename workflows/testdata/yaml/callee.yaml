id: callee
inputs: {task: {type: string, required: true}}
activities:
  - {id: work, do: "{{task}}!{{secret}}!", outputs: {summary: string, scrap: string}, next: end, on_error: give-up}
  - {id: give-up, fail: NO_WAY}
