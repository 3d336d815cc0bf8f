model: waits.yaml
scenarios:
  - name: time passes, and the event brings its variables
    steps:
      - {wait: 89m, expect: {activities: work}}
      - {complete: work, expect: waiting}
      - {wait: 47h}
      - {send: deployed, refused: deployed}
      - {wait: 1h}
      - {send: deployed, variables: {url: example.com}, expect: {text: Announce example.com}}
      - {complete: announce, expect: completed}
  - name: an activity times out
    steps:
      - {wait: 90m, expect: failed}
  - name: an event that never comes is waited for twice
    steps:
      - complete: work
      - {wait: 2d19m, expect: waiting}
      - {wait: 1m, expect: failed}
