model: pools.bpmn
scenarios:
  - name: a message starts the other pool, whose answer is awaited
    process: buying
    steps:
      - expect: {activities: [prepare, pack], text: Pack the pen}
      - {complete: prepare, expect: {activities: [pack]}}
      - {complete: pack, expect: {status: waiting, awaiting: [Receipt]}}
      - {send: receipt, expect: completed}

  - name: a message that comes early is kept
    process: buying
    steps:
      - {complete: pack, expect: {activities: [prepare]}}
      - {complete: prepare, expect: {awaiting: [Receipt]}}

  - name: a pool runs alone too
    process: selling
    steps:
      - {complete: pack, expect: completed}
