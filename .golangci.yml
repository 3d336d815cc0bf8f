version: "2"

run:
  timeout: 10m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    errcheck:
      exclude-functions:
        # Like os.RemoveAll, which the preset excludes, it is deferred to clean up a temporary folder.
        - github.com/lockstep/lockstep/internal/atomicfile.RemoveAll
    depguard:
      # Imports run one way: cmd, server, session, enforcement, trace, workflows.
      rules:
        server:
          files: ["${base-path}/server/**"]
          deny:
            - {pkg: github.com/lockstep/lockstep/cmd, desc: imports run down}
        session:
          files: ["${base-path}/session/**"]
          deny:
            - {pkg: github.com/lockstep/lockstep/cmd, desc: imports run down}
            - {pkg: github.com/lockstep/lockstep/server, desc: imports run down}
        enforcement:
          files: ["${base-path}/enforcement/**"]
          deny:
            - {pkg: github.com/lockstep/lockstep/cmd, desc: imports run down}
            - {pkg: github.com/lockstep/lockstep/server, desc: imports run down}
            - {pkg: github.com/lockstep/lockstep/session, desc: imports run down}
        trace:
          files: ["${base-path}/trace/**"]
          deny:
            - {pkg: github.com/lockstep/lockstep/cmd, desc: imports run down}
            - {pkg: github.com/lockstep/lockstep/server, desc: imports run down}
            - {pkg: github.com/lockstep/lockstep/session, desc: imports run down}
            - {pkg: github.com/lockstep/lockstep/enforcement, desc: imports run down}
        workflows:
          files: ["${base-path}/workflows/**"]
          deny:
            - {pkg: github.com/lockstep/lockstep/cmd, desc: imports run down}
            - {pkg: github.com/lockstep/lockstep/server, desc: imports run down}
            - {pkg: github.com/lockstep/lockstep/session, desc: imports run down}
            - {pkg: github.com/lockstep/lockstep/enforcement, desc: imports run down}
            - {pkg: github.com/lockstep/lockstep/trace, desc: imports run down}
        hosts:
          files: ["${base-path}/session/host/**", "!$test"]
          deny:
            - {pkg: github.com/lockstep/lockstep/enforcement, desc: a host does not know the layers}
            - {pkg: github.com/lockstep/lockstep/session$, desc: a host does not know the call path}
            - {pkg: github.com/lockstep/lockstep/session/hoststate, desc: a host sees a session only as a host.State}
        leaves:
          files: ["${base-path}/internal/**"]
          deny:
            - {pkg: github.com/lockstep/lockstep/cmd, desc: shared packages import none of the six folders}
            - {pkg: github.com/lockstep/lockstep/server, desc: shared packages import none of the six folders}
            - {pkg: github.com/lockstep/lockstep/session, desc: shared packages import none of the six folders}
            - {pkg: github.com/lockstep/lockstep/enforcement, desc: shared packages import none of the six folders}
            - {pkg: github.com/lockstep/lockstep/trace, desc: shared packages import none of the six folders}
            - {pkg: github.com/lockstep/lockstep/workflows, desc: shared packages import none of the six folders}
        pure:
          list-mode: lax
          files:
            - "${base-path}/trace/**"
            - "${base-path}/enforcement/*.go"
            - "${base-path}/enforcement/{checkrun,findings,policy,source,testresults}/**"
            - "${base-path}/enforcement/workspace/{config,gitrules,manifest,scope}/**"
            - "!$test"
          allow:
            - github.com/lockstep/lockstep/enforcement/workspace/config
            - github.com/lockstep/lockstep/enforcement/workspace/scope
          deny:
            - {pkg: os, desc: pure packages open no file and start no process}
            - {pkg: syscall, desc: pure packages open no file and start no process}
            - {pkg: net/http, desc: pure packages open no file and start no process}
            - {pkg: github.com/lockstep/lockstep/enforcement/workspace, desc: pure packages open no file and start no process}
            - {pkg: github.com/lockstep/lockstep/enforcement/approval, desc: pure packages open no file and start no process}
            - {pkg: github.com/lockstep/lockstep/internal/atomicfile, desc: pure packages open no file and start no process}
            - {pkg: github.com/lockstep/lockstep/internal/textfile, desc: pure packages open no file and start no process}
            - {pkg: github.com/lockstep/lockstep/internal/fspath, desc: pure packages open no file and start no process}
            - {pkg: github.com/lockstep/lockstep/internal/filestamp, desc: pure packages open no file and start no process}
            - {pkg: github.com/lockstep/lockstep/workflows/catalog, desc: pure packages open no file and start no process}
        engines:
          files:
            - "${base-path}/workflows/**"
            - "!${base-path}/workflows/catalog/**"
            - "!${base-path}/workflows/scenario/**"
            - "!$test"
          deny:
            - {pkg: os, desc: engines do no I/O}
            - {pkg: net/http, desc: engines do no I/O}
            - {pkg: math/rand, desc: engines read no random source}
            - {pkg: crypto/rand, desc: engines read no random source}
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^time\.(Now|Since|Until|Local)$', msg: pure packages read no clock; the time is passed in}
    misspell:
      ignore-rules: [signins]
    revive:
      rules:
        - name: context-as-argument
        - name: error-return
        - name: error-naming
        - name: exported
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-naming
    staticcheck:
      # Messages to users are whole sentences, so ST1005 does not apply.
      checks: [all, -ST1000, -ST1005, -QF1001, -QF1008]
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], path-except: '^(workflows/|trace/|enforcement/([^/]*$|(findings|policy|source|testresults)/))'}
      - {linters: [forbidigo], path: ^workflows/catalog/}
      - {linters: [forbidigo], path: _test\.go$}

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
