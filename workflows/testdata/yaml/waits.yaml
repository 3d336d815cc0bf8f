id: waits
inputs: {url: string}
activities:
  - id: work
    do: Work.
    timeout: {after: 1h30m, to: late}
  - {id: settle, wait: 2d}
  - id: deployment
    wait_for: deployed
    timeout: {after: 10m, to: deployment, max: 1, else: late}
  - {id: announce, do: "Announce {{url}}", next: end}
  - {id: late, fail: LATE}
