model: caller.yaml
scenarios:
  - name: only what with and take name passes between the two
    steps:
      - expect: {activities: work, text: "Tidy up, kept!!"}
      - complete: work
        outputs: {summary: two moves, scrap: paper}
        expect: {text: Tell of two moves, variables: {scrap: null, summary: null}}
      - {complete: tell, expect: completed}
  - name: the caller catches the failure of the workflow that it called
    steps:
      - {complete: work, error: STUCK, expect: {status: completed, not_passed: tell}}
