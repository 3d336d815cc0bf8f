id: publish
version: 1.10.0
title: Publish a page
description: Draft a page, review it and publish it.
mascot: otter
rules:
  workflow:
    - ref: manners
  activity:
    - Never call dispatch_child by hand.
fragments:
  rules:
    manners: [Be brief.]
  checkpoints:
    keep:
      message: Keep {page.name}?
      options:
        - {id: keep, label: Keep it}
        - {id: drop-all, label: Drop them all, effect: {transitionTo: abandon}}
techniques:
  activity: [variable-binding]
variables:
  - {name: topic, type: string, required: true, description: What the page is about.}
  - {name: planning_folder_path, type: string}
  - {name: pages, type: array, description: The drafts.}
  - {name: unclear, type: boolean, defaultValue: false, description: Whether the topic needs a word from a person.}
  - {name: approved, type: boolean, defaultValue: false}
  - {name: typos, type: number, defaultValue: 0}
  - {name: heading, type: string, defaultValue: "=1+1"}
initialActivity: draft
