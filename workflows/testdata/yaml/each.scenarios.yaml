model: each.yaml
scenarios:
  - name: items run in turn or together, each with its own count of rounds
    start: {files: [a.go, b.go]}
    steps:
      - expect: {activities: read, text: Read a.go}
      - {complete: read, expect: {activities: read, text: Read b.go}}
      - {complete: read, expect: {activities: [try, try]}}
      - {complete: try, outputs: {state: broken}}
      - {complete: try, outputs: {state: broken}, expect: {activities: [try, try]}}
      - {complete: try, outputs: {state: broken}, expect: {activities: try, text: Mend b.go}}
      - {complete: try, outputs: {state: mended}, expect: {activities: search, variables: {states: [broken, mended]}}}
  - name: an empty list runs nothing, and until ends the loop early
    start: {files: []}
    steps:
      - {complete: search, outputs: {found: false}, expect: {text: Search there}}
      - {complete: search, outputs: {found: true}, expect: completed}
