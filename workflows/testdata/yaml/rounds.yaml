id: rounds
inputs:
  faults: {type: number, default: 0}
activities:
  - id: mend
    repeat: {while: faults > 0, max: 2}
    do: Mend, in round {{loopCounter}}.
    outputs: {faults: number}
  - id: polish
    repeat: {while: shiny == false, at_least_once: true}
    activities:
      - {id: rub, do: Rub., outputs: {shiny: boolean}}
  - id: confirm
    ask: Done?
    options:
      again: {label: Again, to: mend}
      done: Done
