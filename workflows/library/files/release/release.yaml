id: release
version: 1.0.0
title: Cut a release
description: Choose the version, write the changelog, and publish only once a person has said so.
rules:
  - Follow the project's own release instructions where it has any.
  - Commit, tag, push and publish only in the activity publish. Never force a push, or move a tag.
  - If you cannot meet a check honestly, end the activity with an error whose message says what you tried and what you need.
inputs:
  bump: {type: string, values: [auto, patch, minor, major], default: auto, description: Which part of the version to raise; auto goes by the changes.}

activities:
  - id: inspect
    name: Inspect
    do: Find how this project is released, and read the commits since its last release. Edit nothing yet. End with an error if there is nothing to release, work is uncommitted, or this is not the branch to release from.
    scope: read-only
    checks: [test, {name: lint, optional: true}]
    outputs:
      process: {type: string, description: "How this project is released, and where you read that."}
    on_error: not-ready

  - id: prepare
    name: Prepare
    do: |
      Set the new version wherever the project states it: major for a breaking change (minor before 1.0), minor for a feature, patch for fixes alone. Write the changelog for users: what breaks and how to migrate, then what is new, then what is fixed.
      {{"The person says: " + advice}}
    scope: {allow: ["@release", "@docs"]}
    checks: [test, {name: build, optional: true}]
    outputs:
      version: {type: string, description: The new version.}
      notes: {type: string, description: The changelog's new entry.}
      commands: {type: string, description: "The exact commands that will commit, tag and publish it."}
    on_error: not-ready

  - id: approve
    name: Approve the release
    ask: |
      Publish {{version}}? This cannot be undone.
      {{notes}}
      The agent will run:
      {{commands}}
    # The agent cannot relay this answer.
    assurance: elicited
    comment: advice
    options:
      publish: {label: Publish}
      keep: {label: Keep the edits; I will publish, to: end}
      revise: {label: Change something first, to: prepare}

  - id: publish
    name: Publish
    do: |
      Run the approved commands and no others, leaving out any that has already succeeded:
      {{commands}}
      Then see that {{version}} has arrived. If a command fails, do not work around it: end with an error that says what is already public.
      {{"The person says: " + advice}}
    scope: read-only
    outputs:
      published: {type: string, description: "The tag, and where you saw the release."}
    next: end
    on_error: half-done

  - id: not-ready
    name: Ask for help
    ask: "The release is not ready: {{error.message}}"
    comment: advice
    options:
      retry: {label: Look again, to: inspect}
      prepare: {label: Prepare it as it is, to: prepare}
      stop: {label: Stop, to: stopped}

  - id: half-done
    name: Ask how to go on
    ask: "Publishing {{version}} failed: {{error.message}}"
    assurance: elicited
    comment: advice
    options:
      retry: {label: Run the remaining commands, to: publish}
      stop: {label: Stop; I will take over, to: stopped}

  - {id: stopped, name: Stopped, fail: STOPPED}
