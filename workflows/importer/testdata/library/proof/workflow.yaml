id: proof
title: Proofread
rules: [Change no meaning.]
variables:
  - {name: topic, type: string}
initialActivity: read
