model: investigation.cmmn
scenarios:
  - name: it takes a confirmed hypothesis to conclude
    start: {problem: The export is empty on Mondays}
    steps:
      - {choose: trace, refused: inquiry waits for the sentry framed}
      - {complete: frame, expect: {available: [reproduce, trace, history, ask, test-hypothesis]}}
      - {choose: inquiry, refused: test-hypothesis is required}
      - choose: test-hypothesis
      - {complete: test-hypothesis, outputs: {hypothesis: The cache is stale, verdict: refuted}}
      - {choose: inquiry, refused: test-hypothesis is required}
      - {choose: test-hypothesis, expect: {text: "refuted: The cache is stale"}}
      - {complete: test-hypothesis, outputs: {hypothesis: The week starts on Sunday, verdict: confirmed}}
      - {choose: inquiry, expect: {activities: report, text: starts on Sunday}}
      - {complete: report, expect: completed}

  - name: leads come in any order, and only what reproduces can be bisected
    steps:
      - complete: frame
      - {choose: bisect, refused: can-reproduce}
      - choose: history
      - choose: trace
      - complete: [trace, history]
      - choose: reproduce
      - {complete: reproduce, outputs: {reproduced: false}}
      - {choose: bisect, refused: can-reproduce}
      - choose: reproduce
      - {complete: reproduce, outputs: {reproduced: true, recipe: make export}}
      - {choose: bisect, expect: {text: make export}}
      - complete: bisect

  - name: a known cause can be pinned by a test that fails
    steps:
      - complete: frame
      - {choose: pin, refused: cause-known}
      - choose: test-hypothesis
      - {complete: test-hypothesis, outputs: {verdict: confirmed}}
      - choose: pin
      - {complete: pin, checks: {test: pass}, refused: not met}
      - {choose: inquiry, refused: pin is active}
      - {complete: pin, checks: {test: fail}}
      - choose: inquiry
      - {complete: report, expect: completed}

  - name: a cause that no test can show is still reported
    steps:
      - complete: frame
      - choose: test-hypothesis
      - {complete: test-hypothesis, outputs: {verdict: confirmed}}
      - choose: pin
      - {complete: pin, error: {code: STUCK, message: It needs Windows}}
      - choose: inquiry
      - {complete: report, expect: completed}

  - name: only the person can call it off
    steps:
      - complete: frame
      - choose: ask
      - {answer: continue, comment: Look at the time zone}
      - {choose: trace, expect: {text: Look at the time zone}}
      - complete: trace
      - choose: ask
      - {answer: stop, expect: {activities: report, available: [], text: No cause was confirmed}}
      - {complete: report, expect: completed}
