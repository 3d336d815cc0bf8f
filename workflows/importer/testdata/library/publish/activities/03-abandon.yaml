id: abandon
steps:
  - {kind: technique, id: archive, technique: attic/archive}
