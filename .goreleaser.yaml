version: 2
project_name: lockstep

before:
  hooks:
    - go run -trimpath ./packaging/notices bin/THIRD_PARTY_NOTICES.txt

builds:
  - id: lockstep
    main: ./cmd/lockstep
    binary: lockstep
    env: &env [CGO_ENABLED=0]
    flags: &flags [-trimpath]
    ldflags: &ldflags ["-s -w -X github.com/lockstep/lockstep/cmd/internal/cli.release=v{{ .Version }}"]
    goos: &systems [linux, darwin, windows]
    goarch: &processors [amd64, arm64]
    hooks:
      post:
        - cmd: go run -trimpath ./packaging/mcpb "{{ .Path }}" {{ .Os }} {{ .Version }} dist/lockstep_{{ .Version }}_{{ .Os }}_{{ .Arch }}.mcpb LICENSE bin/THIRD_PARTY_NOTICES.txt
          env: [GOOS=, GOARCH=]
  - id: lockstepd
    main: ./cmd/lockstepd
    binary: lockstepd
    env: *env
    flags: *flags
    ldflags: *ldflags
    goos: *systems
    goarch: *processors

archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    files: [LICENSE, README.md, docs/**/*, {src: bin/THIRD_PARTY_NOTICES.txt, strip_parent: true}]

checksum:
  name_template: checksums.txt
  extra_files:
    - glob: dist/*.mcpb

changelog:
  disable: true

release:
  disable: true
