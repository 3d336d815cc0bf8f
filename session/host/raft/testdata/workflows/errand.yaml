id: errand
activities:
  - {id: begin, do: Begin.}
  - {id: fetch, connector: "test:fetch", result: fetched}
  - {id: rest, wait: 1h}
  - {id: finish, do: "{{fetched}}"}
