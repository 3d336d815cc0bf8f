model: free.yaml
scenarios:
  - name: all must be done, in any order, unless until says when it is enough
    steps:
      - expect: {available: [sweep, dust]}
      - choose: dust
      - complete: dust
      - choose: dust
      - {complete: dust, expect: {available: [sweep, dust]}}
      - choose: sweep
      - {complete: sweep, expect: {available: [logs, bisect]}}
      - choose: bisect
      - complete: bisect
      - choose: logs
      - {complete: logs, outputs: {found: true}, expect: completed}
