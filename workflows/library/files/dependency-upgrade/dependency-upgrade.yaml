id: dependency-upgrade
version: 2.0.0
title: Upgrade a dependency
description: Read what changed upstream, move the version, and adapt the code. A breaking upgrade is approved first.
rules:
  - Move only the named dependency, and what it forces to move.
  - Never weaken, skip or delete a test to get past a check.
  - If you cannot meet a check honestly, end the activity with an error whose message says what you tried and what you need.
inputs:
  dependency: {type: string, required: true, description: "The package, and the version if not its latest stable one."}

activities:
  - id: survey
    name: Survey
    do: Find the version in use and each place that uses it. Read the release notes from there to the target, and note any new minimum for the language or runtime. Edit nothing yet.
    scope: read-only
    outputs:
      upgrade: {type: string, description: "The package, from which version to which."}
      impact: {type: string, description: "What in the notes affects this code. If you could not read them, say so."}
      breaking: {type: boolean, description: "True for a new major version, a breaking change that affects this code, or notes that you could not read."}
    next: [{if: "!breaking", to: bump}]
    on_error: not-ready

  - id: approve
    name: Approve the upgrade
    ask: |
      This upgrade may break things: {{upgrade}}. Go ahead?
      {{impact}}
    options:
      approve: {label: Go ahead}
      stop: {label: Stop, to: stopped}

  - id: bump
    name: Move the version
    do: |
      Move the version, unless that is done: {{upgrade}}. Use the project's package manager, so that the lock file follows; never edit that by hand. Read the diff for packages that moved without need. Change no code yet, even if tests fail.
      {{if error.code == 'NEEDS_BUMP' then "This has to move too: " + error.message else ""}}
      {{"The person says: " + advice}}
    scope: {allow: ["@manifests"]}
    checks: [{name: test, result: tests_passed_after_bump}, {name: build, result: built_after_bump, optional: true}]
    next: [{if: "!breaking && tests_passed_after_bump != false && built_after_bump != false", to: end}]
    on_error: stuck

  - id: adapt
    name: Adapt the code
    do: |
      Follow the upstream migration notes, for changes that no test catches too: {{impact}}
      {{if tests_passed_after_bump == false then "Tests fail on the new version. Those that failed before it need no fix." else ""}}
      Leave the manifests alone. If another package has to move, end with the error code NEEDS_BUMP.
      {{"The person says: " + advice}}
    scope: {deny: ["@manifests"]}
    prove: change
    outputs:
      summary: {type: string, description: "What you changed, and what to watch once it is deployed."}
    next: end
    on_error:
      - {code: NEEDS_BUMP, to: bump, max: 2, else: stuck}
      - {to: stuck}

  - id: not-ready
    name: Ask how to start
    ask: "The upgrade cannot start: {{error.message}}"
    options:
      retry: {label: Look again, to: survey}
      stop: {label: Stop, to: stopped}

  - id: stuck
    name: Ask for help
    ask: "The agent is stuck on {{upgrade}}: {{error.message}}"
    comment: advice
    options:
      retry: {label: Try again, to: bump}
      undo: {label: Undo the upgrade, to: undo}
      stop: {label: Stop and leave the edits as they are, to: stopped}

  - id: undo
    name: Undo the upgrade
    do: Undo your own edits and no others, and install the old version again.
    prove: change
    on_error: stuck

  - {id: stopped, name: Not upgraded, fail: STOPPED}
