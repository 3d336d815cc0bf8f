id: each
inputs: {files: list}
activities:
  - id: read
    for_each: file in files
    do: Read {{file}}.
  - id: mend
    for_each: {item: file, in: files, parallel: true, collect: state, into: states}
    activities:
      - id: try
        do: Mend {{file}}.
        outputs: {state: string}
        next: [{if: state == 'broken', to: try, max: 1, else: end}]
  - id: search
    for_each: {item: place, in: [here, there, elsewhere], until: found}
    do: Search {{place}}.
    outputs: {found: boolean}
