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

// limitConstants names, for each row of the tables of limits by its first words, the constant behind each of its figures.
// A name is a folder and a constant in it, and * gives the unit of one that has its own.
const limitConstants = `
A call's arguments: rpclimit.MaxCallBytes
An id: tools.maxIDBytes enforcement.maxNameBytes
A text, such: tools.maxTextBytes
A variable: enforcement.maxVariableBytes enforcement.MaxNesting
Variables in a session: enforcement.maxVariables
Entries of a list: tools.maxEntries
Options of: session.maxOptions
A wait for a check: session.DefaultMaxWait
Rows of overdue: store.maxTimerRows
A wait for the database: dbos.queryTimeout
Tries of a call: refusals.maxAttempts
A wait for another: home.lockTimeout
A check's run: config.DefaultTimeout checkrun.TailBytes
A hook's input: hooks.maxPayloadBytes cli.hookTimeout
Items in each list: findings.MaxListed
A changed file whose: changes.maxReadBytes changes.maxStoredBytes
Ignored files in: scratch.maxUntrackedFileBytes scratch.maxUntrackedBytes scratch.maxUntrackedFiles
Planted faults: examine.maxFaults examine.minFaultBudget
A reason for: enforcement.maxReasonBytes
Paths in a question: enforcement.maxPaths
A BPMN: xmldoc.MaxBytes xmldoc.MaxDepth xmldoc.maxElements xmldoc.maxNodes
A YAML workflow: yamlform.MaxBytes yamlform.maxExpandedBytes yamlform.maxDepth yamlform.maxColumns
Any YAML: yamltree.maxTokens yamltree.maxKeys yamltree.maxEmptyValues yamltree.maxPathBytes
{{ expressions: extension.MaxPlaceholders
A technique: workflows.maxTextBytes
A workflow with: workflows.maxBundleBytes workflows.maxBundleFiles
A scenario file: scenario.maxBytes scenario.maxDepth scenario.maxNodes
.lockstep/config.yaml: config.MaxBytes config.maxExpanded config.maxNesting
An exported record: terminal.MaxExportBytes
A line of a backup: archive.maxLineBytes
A file of variables: terminal.MaxInputBytes
A file of public keys: terminal.MaxSetupBytes approval.maxKeyBytes remote.maxTokenBytes tracing.maxCertificateBytes
A client's settings: setup.maxFileBytes settings.maxBrackets
A file of git's: gitrules.MaxFileBytes
Files opened in search: workflows.maxSearched
Entries searched: catalog.maxVisited
Files in a workspace: tree.MaxFilesOutsideGit
A shell line that: shell.maxLine
Names that a hook: shell.maxGlobEntries
Turns of one loop: yamlform.maxTurns
Tools on offer: modelcall.maxTools
Tool calls in a turn: loop.maxCallsPerTurn
What the model is shown: loop.maxResultBytes
A provider's reply: modelcall.maxReplyBytes
One attempt: modelcall.defaultTimeout
Calls in flight: hoststate.maxInFlight
A request's body: rpclimit.MaxCallBytes gateway.maxModelBytes
A request's headers: server.maxHeaderBytes server.readHeaderTimeout
A gateway call: gateway.callTimeout
Requests of one caller: server.DefaultRateLimit
Open streams: gateway.maxStreams
Items in a page: gateway.maxPageSize query.maxHistoryBytes
An idempotency key: session.maxKeyBytes
The wait for calls: server.shutdownGrace
What a console page: console.maxTextBytes
A call, with its list: remoteapi.maxRequestBytes remote.maxReplyBytes
Trips to: remoterunner.maxExchanges
The wait for a connection: remote.dialTimeout remote.replyTimeout
A token's open sessions: query.maxSearched
Silence before: group.electionTimeout
A call's wait for a leader: group.leaderTimeout
A wait for a leader's: group.responseTimeout
Entries kept: group.keptEntries
A result, as JSON: connector.MaxResultBytes
A JSON body: builtin.maxJSONBytes
A text: a body: builtin.maxTextBytes
A line that: builtin.maxTextBytes
Entries of fs:list: builtin.maxEntries builtin.maxMatches builtin.maxMatchBytes builtin.maxCommits
A command's output: builtin.maxOutputBytes builtin.maxEnvironmentBytes
An MCP server's: builtin.maxMessageBytes
A reply's headers: builtin.maxHeaderBytes builtin.connectTimeout
An attempt: connector.DefaultTimeout
Redirects: builtin.maxRedirects
Retries: extension.maxRetries worker.maxRetryAfter
A file that is opened: src.maxFileMiB*MiB
Files opened at once: src.maxFiles
One question: engine.timeoutSeconds*s
What is listed: views.maxListed wasmapi.maxRows wasmapi.maxRows wasmapi.maxMoves wasmapi.maxTextBytes
Elements that one event: engine.StepLimit
FEEL steps: engine.WorkLimit
Instances of: bpmn.maxParallel bpmn.maxSequential
Subprocesses: bpmn.maxDepth
Plan items: cmmn.maxNodes cmmn.maxDepth
Rows that one event: engine.StepLimit
Workflows compiled: workflows.maxLinked
Items that a view: view.maxAvailable
States that: bpmn.maxSearchWork table.maxWork
Steps in search: layout.maxSearchSteps
Timers that fire: scenario.maxFirings
Words of: extension.maxJUELTokens
Steps in one evaluation: values.MaxSteps values.SeriesCost
Calls in progress: values.MaxCalls
Size of a value: values.MaxSize values.bytesPerUnit
Lists and contexts: values.MaxDepth
Length and nesting: syntax.MaxSource syntax.MaxNesting
A pattern: pattern.maxNesting pattern.maxRepeat pattern.maxSize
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
