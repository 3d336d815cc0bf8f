id: review
name: Review
triggers:
  - {workflow: proof, passContext: [topic]}
steps:
  - kind: loop
    id: each-page
    loopType: forEach
    variable: page
    over: pages
    maxIterations: 2
    steps:
      - kind: checkpoint
        id: keep#{page.name}
        ref: keep
  - kind: loop
    id: polish
    loopType: doWhile
    maxIterations: 2
    condition: {type: simple, variable: typos, operator: ">", value: 0}
    steps:
      - kind: action
        id: count
        actions: [{action: set, target: typos, message: How many are left.}]
  - kind: technique
    id: proofread
    when: the page is long
    technique: {name: workflow-engine::handle-sub-workflow, inputs: {workflow_id: proof}}
  - kind: action
    id: settle
    when: approved != true && typos == 0
    actions:
      - {action: set, target: approved, value: true}
      - {action: message, message: "Approved with {typos} typos."}
decisions:
  - id: gate
    branches:
      - {id: hopeless, condition: {type: simple, variable: typos, operator: ">=", value: 5}, transitionTo: abandon}
      - {id: fine, isDefault: true}
transitions:
  - {to: __terminal__, isDefault: true}
