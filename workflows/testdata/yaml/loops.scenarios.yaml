model: loops.yaml
scenarios:
  - name: a way is taken max times, and as many again after the else
    steps:
      - &draft {complete: draft}
      - &bad {complete: judge, outputs: {good: false}}
      - *draft
      - *bad
      - *draft
      - *bad
      - {answer: again, expect: {times: {judge: 3}}}
      - *draft
      - *bad
      - *draft
      - *bad
      - *draft
      - *bad
      - {answer: stop, expect: {status: failed, times: {judge: 6}}}
  - name: the agent cannot set the count
    steps:
      - {complete: draft, outputs: {judge_rounds: -100}, refused: judge_rounds}
      - complete: draft
      - {complete: judge, outputs: {good: true}, expect: completed}
  - name: an error is caught by its code, and can be read afterwards
    steps:
      - {complete: draft, error: {code: FLAKY, message: Timed out}, expect: {activities: draft, text: FLAKY Timed out}}
      - {complete: draft, error: FLAKY, expect: failed}
  - name: any other error takes the entry with no code
    steps:
      - {complete: draft, error: OTHER, expect: {checkpoint: help}}
