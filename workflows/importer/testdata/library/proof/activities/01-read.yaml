id: read
steps:
  - {kind: technique, technique: read-aloud}
