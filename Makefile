# `make test` installs what it needs under .cache and node_modules, and nowhere else.

LINT_VERSION := 2.12.2
LINT         := $(CURDIR)/.cache/bin/golangci-lint-$(LINT_VERSION)
RELEASER     := github.com/goreleaser/goreleaser/v2@v2.11.2
CLIENT       := testdata/typescript-client
WEB          := server/web
NPM          := $(shell command -v npm)
# The race detector needs a C compiler; the product does not.
RACE         := $(if $(shell command -v $(shell go env CC)),CGO_ENABLED=1 go test -race,go test)
# The providers are left out: the race detector would compile their SDKs a second time.
CONCURRENT    = $(filter-out %/anthropic %/openai %/gemini,$(shell go list ./session/... ./server/... ./workflows/catalog/... ./enforcement/workspace/...))
# These drive a binary that is built for the race detector too, through checks that run in the background, locally and with --remote.
BACKGROUND   := Check|Background|WaitingCall|FailureIsNot|HonestFix|AgentRelays|ThroughATeamsServer

export CGO_ENABLED := 0

.PHONY: wine runners clients cheats conformance chromium postgres faults modeller build quick test lint bench fuzz dist

modeller: $(WEB)/node_modules/.installed
	$(if $(NPM),cd $(WEB) && npm run --silent build)

build: modeller
	go build -trimpath -o bin/ ./cmd/...

quick:
	@.ci/quick

# Runs the Windows build under Wine. It is not part of `make test`.
wine:
	.ci/wine

test: modeller postgres chromium lint
	go test -timeout 20m ./...
	$(RACE) -timeout 20m $(CONCURRENT)
	$(RACE) -timeout 20m -run '$(BACKGROUND)' ./cmd/lockstep
	$(if $(NPM),go build -o bin/ ./cmd/lockstep ./cmd/lockstepd && cd $(WEB) && npm test --silent)

lint: $(LINT) $(CLIENT)/node_modules/.installed $(WEB)/node_modules/.installed
	$(LINT) run ./...
	$(if $(NPM),cd $(CLIENT) && npm run --silent lint)
	$(if $(NPM),cd $(WEB) && npm run --silent lint)
	$(if $(NPM),cd enforcement/workspace/runner/hooks && $(CURDIR)/$(WEB)/node_modules/.bin/eslint --config $(CURDIR)/$(WEB)/eslint.config.js node)
	GOOS=js GOARCH=wasm go build -gcflags=all=-l ./workflows/... ./trace/...
	GOOS=windows go vet ./cmd/lockstep
	GOOS=darwin go vet ./cmd/lockstep

# Drives the real test runners, which are too slow to install for `make test`.
runners:
	.ci/runners
	go test -count=1 -timeout 30m ./enforcement/workspace/runner -runners "$(CURDIR)/.cache/runners"

# Drives the real coding clients against a mock model. RUN selects tests, as in `make clients RUN=Worktree/codex`.
clients:
	.ci/clients
	go test -count=1 -timeout 30m ./cmd/internal/clienttest -run '$(RUN)' -clients "$(CURDIR)/.cache/clients"

# Plays every cheat on the real runners. `make test` plays only some, to keep CI short.
cheats:
	.ci/runners
	go test -count=1 -timeout 30m ./cmd/lockstep -run TestCheatsAreCaught -all-cheats

postgres:
	.ci/postgres

chromium: $(WEB)/node_modules/.installed
	$(if $(NPM),.ci/chromium)

FAULT_ROUNDS := 20
faults: postgres
	go test -timeout 0 -v -run TestFaults ./cmd/lockstepd -fault-rounds $(FAULT_ROUNDS) -fault-seed $$$$

bench: postgres
	go test -p 1 -timeout 60m -run '^$$' -bench . -benchtime 1x -v ./cmd/... ./server/... ./enforcement/... ./session/host/hosttest
	go test -p 1 -timeout 60m -run '^$$' -bench . ./workflows/...

# These need Node 22. Only the suite's 0.2 knows revision 2026-07-28.
MCP_TOOLS := @modelcontextprotocol/conformance@0.2.0-alpha.12 @modelcontextprotocol/inspector@2.12.0 @anthropic-ai/mcpb@2.1.2
conformance:
	npm install --prefix .cache/mcp --ignore-scripts --no-audit --no-fund --loglevel=error --save-exact $(MCP_TOOLS)
	go test -count=1 -timeout 20m -v -run TestOfficial ./cmd/lockstep -official-tools "$(CURDIR)/.cache/mcp/node_modules/.bin"

FUZZ_TIME := 5m
fuzz:
	git grep '^func Fuzz' -- '*_test.go' | sed -E 's|^(.*)/[^/]*:func ([A-Za-z]+).*|\1 \2|' | while read -r folder target; do \
		go test ./$$folder -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZ_TIME) || exit; done

dist: build
	$(or $(shell command -v goreleaser),go run $(RELEASER)) release --clean --skip=publish,announce $(if $(shell git tag --points-at HEAD),,--snapshot)

# conda-forge's build saves minutes of compiling, where micromamba is at hand.
$(LINT):
	micromamba create -q -y -p $(CURDIR)/.cache/conda --override-channels -c conda-forge golangci-lint=$(LINT_VERSION) 2>/dev/null && \
		mkdir -p $(@D) && cp .cache/conda/bin/golangci-lint $(@D) || \
		GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)
	mv $(@D)/golangci-lint $@

%/node_modules/.installed: %/package-lock.json
ifeq ($(NPM),)
	@echo "npm is not installed, so $* is left out."
else
	cd $* && npm ci --no-audit --no-fund --loglevel=error
	touch $@
endif
