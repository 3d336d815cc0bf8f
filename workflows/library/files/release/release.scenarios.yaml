model: release.yaml
scenarios:
  - name: the person sees the commands before they run
    steps:
      - {complete: inspect, checks: {test: fail}, refused: not met}
      - complete: inspect
      - complete: prepare
        outputs: {version: 1.4.0, commands: git tag v1.4.0}
        expect: {checkpoint: approve, text: [Publish 1.4.0, git tag v1.4.0]}
      - {answer: publish, expect: {activities: publish, text: git tag v1.4.0}}
      - {complete: publish, expect: completed}

  - name: the person has it changed, and publishes it alone
    steps:
      - complete: [inspect, prepare]
      - {answer: revise, comment: Make it 2.0.0, expect: {activities: prepare, text: Make it 2.0.0}}
      - complete: prepare
      - {answer: keep, expect: {status: completed, not_passed: publish}}

  - name: a tree that is not ready goes to the person
    steps:
      - {complete: inspect, error: {code: STUCK, message: Two files are uncommitted}, expect: {checkpoint: not-ready, text: uncommitted}}
      - answer: retry
      - {complete: inspect, error: STUCK}
      - answer: prepare
      - {complete: prepare, error: STUCK}
      - {answer: stop, expect: failed}

  - name: a failed publication is never retried without the person
    steps:
      - complete: [inspect, prepare]
      - answer: publish
      - {complete: publish, error: {code: STUCK, message: The tag is pushed}, expect: {checkpoint: half-done, text: tag is pushed}}
      - answer: retry
      - {complete: publish, error: STUCK}
      - {answer: stop, expect: failed}
