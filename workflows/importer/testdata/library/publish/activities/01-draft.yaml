id: draft
name: Draft
description: Write the pages. Templates look like {{this}}.
steps:
  - kind: action
    id: prepare
    actions:
      - {action: set, target: planning_folder_path, message: From the summary.}
      - {action: validate, target: gh.auth.status == 0, message: Log in first.}
  - kind: technique
    technique: outline
  - kind: technique
    id: write
    when: "!unclear"
    technique:
      name: files::save
      inputs: {folder: planning_folder_path, style: publish/style#tone, title: "On {topic}"}
      outputs: {saved: pages}
    actions:
      - {action: validate, target: pages.length > 0, message: Write at least one page.}
  - kind: checkpoint
    id: go-on
    condition: {type: simple, variable: unclear, operator: "==", value: true}
    message: Is {topic} worth a page?
    defaultOption: "yes"
    autoAdvanceMs: 1500
    options:
      - {id: "yes", label: "Yes", description: "Skip the review, too", effect: {setVariable: {unclear: false, heading: "{topic}!"}, skipActivities: [review]}}
      - {id: "no", label: "No", effect: {transitionTo: abandon}}
      - {id: later, label: Ask me later}
transitions:
  - {to: review, isDefault: true}
outcome:
  - There are pages
