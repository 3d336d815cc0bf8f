id: free
activities:
  - id: chores
    any_order:
      - {id: sweep, do: Sweep.}
      - {id: dust, do: Dust.}
  - id: hunt
    any_order:
      - {id: logs, do: Read the logs., outputs: {found: boolean}}
      - {id: bisect, do: Bisect.}
    until: found
