id: examined
activities:
  - {id: fix, do: Fix it., prove: change}
