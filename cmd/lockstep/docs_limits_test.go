package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// limitConstants names, for each row of the tables of limits, the constant behind each of its figures.
// A line starts with the row's first cell, or the beginning of it. A constant is written as folder.name,
// followed by *unit if it does not count bytes or nanoseconds.
const limitConstants = `
A call's arguments: rpclimit.MaxCallBytes
An id: tools.maxIDBytes
A variable's name: enforcement.maxNameBytes
A text, such as a goal or a step's output: tools.maxTextBytes
A variable: enforcement.maxVariableBytes enforcement.MaxNesting
Variables in a session, apart from those that its workflow declares: enforcement.maxVariables
Entries of a list argument, other than trace tokens: tools.maxEntries
Options of an agent's own question: session.maxOptions
A wait for a check or an event, in one call: session.DefaultMaxWait
Rows of overdue timers that one call catches up on: store.maxTimerRows
A wait for the database, on dbos: dbos.queryTimeout
Tries of a call while other servers keep changing the session first: refusals.maxAttempts
A wait for another process's lock: home.lockTimeout
A check's run: config.DefaultTimeout
The output that is kept of a check: checkrun.TailBytes
A hook's input: hooks.maxPayloadBytes
A hook's time: cli.hookTimeout
The check of a chat that stops: config.defaultStopBudget config.maxStopBudget
What a chat is told at its start: policy.MaxIntroductionBytes
How long a session of an unknown chat: chats.maxIdle
How long a sub-agent in Codex: chats.maxSubagentTime
How long the home keeps track: chats.keepFor
Configs that stay trusted: trust.maxHistory
Items in each list of an observation: findings.MaxListed
A changed file that is read as text: changes.maxReadBytes
A changed file of which a copy is kept: changes.maxStoredBytes
One ignored file in the scratch copy, other than installed dependencies: scratch.maxUntrackedFileBytes
All such ignored files together: scratch.maxUntrackedBytes scratch.maxUntrackedFiles
Planted faults: examine.maxFaults
The time in which planted faults are started: examine.minFaultBudget
A reason for a finding: enforcement.maxReasonBytes
Paths in a question about a scope: enforcement.maxPaths
A BPMN, CMMN or DMN file: xmldoc.MaxBytes xmldoc.MaxDepth
XML elements in such a file: xmldoc.maxElements xmldoc.maxNodes
A YAML workflow, agent spec or file to import: yamlform.MaxBytes yamlform.maxExpandedBytes yamlform.maxDepth
Columns of a decision table in YAML: yamlform.maxColumns
Tokens in any YAML file: keys, values and punctuation: yamltree.maxTokens
Keys in one YAML mapping: yamltree.maxKeys
Empty values in a YAML file: yamltree.maxEmptyValues
The path of a YAML key, with all its parent keys: yamltree.maxPathBytes
{{ expressions }} in one text: extension.MaxPlaceholders
Ignored files that are compared: scratch.maxStampedEntries
A .env file whose secrets: secrets.maxDotenvBytes
A technique or resource: workflows.maxTextBytes
A workflow with all that it uses: workflows.maxBundleBytes workflows.maxBundleFiles
A scenario file: scenario.maxBytes scenario.maxDepth scenario.maxNodes
.lockstep/config.yaml: config.MaxBytes config.maxExpanded config.maxNesting
An exported record: terminal.MaxExportBytes
A line of a backup, which holds a model or a part of a session: archive.maxLineBytes
A file of variables, of an expression or of trace tokens, and a line of input to simulate: terminal.MaxInputBytes
A file of public keys, or of the server's key: terminal.MaxSetupBytes
An SSH key's file: approval.maxKeyBytes
An HTTP token's file: remote.maxTokenBytes
A file of certificates for tracing: tracing.maxCertificateBytes
A client's settings, or another file that init reads: setup.maxFileBytes settings.maxBrackets
A file of git's ignore or attribute rules: gitrules.MaxFileBytes
Files opened in search of a called workflow or a decision: workflows.maxSearched
Entries searched in one catalog folder: catalog.maxVisited
Cells in a record's: manifest.firstTableCells
A path in a record's manifest: manifest.maxPathBytes
Filtered files that are kept: changes.maxFilteredFileBytes changes.maxFilteredBytes
Files in a workspace outside git: tree.MaxFilesOutsideGit
A shell line that a hook reads: shell.maxLine
Names that a hook looks at for the globs of one shell line: shell.maxGlobEntries
Turns of one loop: yamlform.maxTurns
Tools offered to the model in a turn: modelcall.maxTools
Tool calls in a turn: loop.maxCallsPerTurn
What the model is shown of a result: loop.maxResultBytes
A provider's reply: modelcall.maxReplyBytes modelcall.maxStreamBytes
One attempt at a model call: modelcall.defaultTimeout modelcall.tokensPerHour
Calls in flight in one session, to models and connectors together: hoststate.maxInFlight
A request's body: rpclimit.MaxCallBytes gateway.maxModelBytes
A request's headers: server.maxHeaderBytes server.readHeaderTimeout
A gateway call, with its body and its reply: gateway.callTimeout
Requests of one caller: server.DefaultRateLimit
Open streams of one caller: gateway.maxStreams
Idle MCP connections: server.maxIdleConnections
Ended MCP connections: server.maxEndedConnections
Free disk space that: host.probeBytes
Items in a page of a list: gateway.maxPageSize query.maxHistoryBytes
An idempotency key: session.maxKeyBytes
The wait for calls in progress at shutdown: server.shutdownGrace
What a console page shows of one text: console.maxTextBytes
A call, with its list of edited files: remoteapi.maxRequestBytes
The server's reply: remote.maxReplyBytes
Requests for evidence to the workspace's machine, in one call: remoterunner.maxExchanges
The wait for a connection to the server: remote.dialTimeout
The wait for a reply to begin: remote.replyTimeout
A token's open sessions that discover looks through: query.maxSearched
A token's sessions that latest looks through: query.maxSearched
Answers, events, timers and results that are tried: evidence.maxLookahead
The time without a leader's heartbeat before an election: group.electionTimeout
A call's wait for a leader: group.leaderTimeout
A wait for a leader's answer: group.responseTimeout
Entries kept in the log after a snapshot: group.keptEntries
The wait of delete: raft.eraseTimeout
A result, as JSON: connector.MaxResultBytes
A JSON body, or an MCP tool's data: builtin.maxJSONBytes
A text: a body, a file, a diff, git's lists, an MCP tool's reply: builtin.maxTextBytes
A line that fs:read returns or fs:search looks at: builtin.maxTextBytes
Entries of fs:list: builtin.maxEntries
Matches of fs:search: builtin.maxMatches builtin.maxMatchBytes
Commits of git:log: builtin.maxCommits
A command's output: builtin.maxOutputBytes
A command's input: builtin.maxEnvironmentBytes
An MCP server's message: builtin.maxMessageBytes
An HTTP response's headers: builtin.maxHeaderBytes
The wait for an HTTP connection: builtin.connectTimeout
An attempt: connector.DefaultTimeout
Redirects: builtin.maxRedirects
Retries: extension.maxRetries
A pause that Retry-After asks for: worker.maxRetryAfter
A file that is opened: src.maxFileMiB*MiB
Files opened at once: src.maxFiles
One request to the engines: engine.timeoutSeconds*s
Problems that are listed: views.maxListed
Rows of a step, or divergences of a replay, that are listed: wasmapi.maxRows
Moves of an automatic run that are listed: wasmapi.maxMoves
The part of a value that is shown: wasmapi.maxTextBytes
Elements that one event may run before the case waits again: engine.StepLimit
Times that a resolved loop: workflows.maxLookAhead
FEEL steps that one event may take, in all its expressions and decisions: engine.WorkLimit
Instances of a multi-instance: bpmn.maxParallel bpmn.maxSequential
Subprocesses and calls inside each other: bpmn.maxDepth
Plan items in a case: cmmn.maxNodes
Stages inside each other: cmmn.maxDepth
Rows that one event may yield in a case: engine.StepLimit
Workflows compiled for the calls into and out of one model's cases: workflows.maxLinked
Items that a view lists in available: view.maxAvailable
validate's search for deadlocks: bpmn.maxSearchWork
validate's search of a table for overlaps and gaps: table.maxWork
Steps to route a diagram's lines: layout.maxSearchSteps
Timers that fire in one advance of a simulation's clock: scenario.maxFirings
Tokens in a ${…} expression that is translated to FEEL: extension.maxJUELTokens
Steps in one evaluation, with all the decisions that it requires: values.MaxSteps values.SeriesCost
Calls in progress at once: values.MaxCalls
Size of a value: values.MaxSize values.bytesPerUnit
Lists and contexts inside each other, in results and in JSON input: values.MaxDepth
Length of an expression: syntax.MaxSource
Nesting of an expression: syntax.MaxNesting
Nesting of a regular expression: pattern.maxNesting
A repeat count in a regular expression: pattern.maxRepeat
Parts of a regular expression, with its repeats expanded: pattern.maxSize
`

var units = map[string]int64{"": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "s": int64(time.Second), "min": int64(time.Minute), "h": int64(time.Hour)}

func TestEveryFigureAmongTheLimitsIsItsConstant(t *testing.T) {
	t.Parallel()
	_, ofFEEL, _ := strings.Cut(page("docs/standards/feel.md"), "\n## Limits\n")
	ofFEEL, _, _ = strings.Cut(ofFEEL, "\n## ")
	rows := regexp.MustCompile(`(?m)^\| (.+) \| (.*\d.*) \|$`).FindAllStringSubmatch(strings.ReplaceAll(page("docs/reference/limits.md")+ofFEEL, "`", ""), -1)
	figure := regexp.MustCompile(`(\d[\d,]*)(?: ([KMG]iB|s|min|h)\b)?`)
	code := declaredConstants(t)
	for line := range strings.Lines(strings.TrimSpace(limitConstants)) {
		colon := strings.LastIndex(line, ": ")
		words := line[:colon]
		names := strings.Fields(line[colon+1:])
		at := slices.IndexFunc(rows, func(row []string) bool { return strings.HasPrefix(row[1], words) })
		if at < 0 {
			t.Errorf("no row begins with %q", words)
			continue
		}
		var documented, actual []int64
		for _, found := range figure.FindAllStringSubmatch(rows[at][2], -1) {
			documented = append(documented, must(strconv.ParseInt(strings.ReplaceAll(found[1], ",", ""), 10, 64))*units[found[2]])
		}
		for _, name := range names {
			name, unit, _ := strings.Cut(name, "*")
			actual = append(actual, code.value(t, name)*units[unit])
		}
		if !slices.Equal(documented, actual) {
			t.Errorf("%s states %d, and %s are %d", rows[at][0], documented, names, actual)
		}
		rows = slices.Delete(rows, at, at+1)
	}
	for _, row := range rows {
		t.Errorf("limitConstants names nothing for %s", row[0])
	}
}

// constants has the text of each declaration, by folder and name. Most limits are not exported, and some are TypeScript.
type constants map[string]ast.Expr

func declaredConstants(t *testing.T) constants {
	all := constants{"time.Second": number(time.Second), "time.Minute": number(time.Minute), "time.Hour": number(time.Hour)}
	declaration := regexp.MustCompile(`(?m)^(?:const |\t)(\w+) += ([^;\n]+)`)
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{"node_modules", "testdata", ".cache", ".git"}, entry.Name()):
			return fs.SkipDir
		case !slices.Contains([]string{".go", ".ts", ".tsx"}, filepath.Ext(path)) || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		for _, found := range declaration.FindAllStringSubmatch(string(must(os.ReadFile(path))), -1) {
			name := filepath.Base(filepath.Dir(path)) + "." + found[1]
			// A facade passes a constant on under the same name.
			if value, err := parser.ParseExpr(found[2]); err == nil && (all[name] == nil || !strings.HasSuffix(found[2], "."+found[1])) {
				all[name] = value
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func number(d time.Duration) ast.Expr { return &ast.BasicLit{Value: strconv.FormatInt(int64(d), 10)} }

func (c constants) value(t *testing.T, name string) int64 {
	folder, _, _ := strings.Cut(name, ".")
	var evaluate func(ast.Expr) int64
	evaluate = func(e ast.Expr) int64 {
		switch e := e.(type) {
		case *ast.BasicLit:
			return must(strconv.ParseInt(e.Value, 0, 64))
		case *ast.Ident:
			return c.value(t, folder+"."+e.Name)
		case *ast.SelectorExpr:
			return c.value(t, e.X.(*ast.Ident).Name+"."+e.Sel.Name)
		case *ast.BinaryExpr:
			x := evaluate(e.X)
			y := evaluate(e.Y)
			switch e.Op {
			case token.SHL:
				return x << y
			case token.MUL:
				return x * y
			case token.QUO:
				return x / y
			}
		}
		t.Errorf("%s is not declared, or not as a product of numbers", name)
		return 0
	}
	return evaluate(c[name])
}
