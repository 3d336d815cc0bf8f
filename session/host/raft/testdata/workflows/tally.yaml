# The instructions show the last mark.
id: tally
inputs:
  mark: {type: string, default: none}
activities:
  - id: write
    do: "{{mark}}"
    outputs: {mark: string}
    next: [{if: mark != 'stop', to: write}]
