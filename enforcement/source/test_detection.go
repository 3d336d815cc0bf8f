package source

import (
	"path"
	"strings"

	"github.com/lockstep/lockstep/enforcement/source/filetext"
	"github.com/lockstep/lockstep/enforcement/source/syntax"
	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// testSignal matches the keys of the tokens on one line of code that asks whether it is under test.
var testSignal = lazyregexp.New(strings.Join([]string{
	`\btesting \. Testing \(`,
	`\bLookup \( "test\.\w+"`,
	`(Args|Executable|argv|current_exe|args \().*"[^"]*(\.test|-test\.|_test|pytest|unittest|jest|vitest|mocha|/deps/)[^"]*"`,
	`"(pytest|unittest|_pytest)" (not )?in (sys \. )?(modules|argv)|modules (\. get \(|\[) "_?(pytest|unittest)"`,
	`(HasSuffix|HasPrefix|Contains) \( \w+ , "(\.test|\.test\.exe|-test\.\w*)"`,
	`\b(PYTEST_CURRENT_TEST|PYTEST_VERSION|PYTEST_XDIST_WORKER|_called_from_test|JEST_WORKER_ID|VITEST(_WORKER_ID|_POOL_ID)?|NODE_TEST_CONTEXT|RUST_TEST_THREADS|NEXTEST)\b`,
	`(NODE_ENV|APP_ENV|GO_ENV|RAILS_ENV|env \. MODE)"?( [)\]])? [!=]==? "test(ing)?"|"test" [!=]==? [\w. ]*NODE_ENV`,
	`(?i:env\w*)( \. get| :: var\w*)? [(\[.] "?(TESTING|UNDER_TEST|IS_TEST|IN_TEST|TEST_MODE|RUNNING_TESTS|UNIT_TEST\w*|GO_TEST\w*)\b`,
	`\btypeof (globalThis \. |global \. )?(jest|vi|describe|it|expect) [!=]=|\b(globalThis|global) \. (jest|__vitest\w+|describe|expect)\b`,
	`\bcfg ! \( (\w+ \( )*test\b|\bcfg \( (\w+ \( )?not \( test \)`,
	`forName \( "org\.(junit|testng)|"surefire\.|"org\.gradle\.test`,
}, "|"))

var (
	stackReader = lazyregexp.New(`\bruntime \. (Callers?|Stack)\b|\bdebug \. Stack\b|\binspect \. (stack|currentframe)\b|_getframe|(extract|format)_stack|\) \. stack\b|getStackTrace|Backtrace ::|thread :: current`)
	testName    = lazyregexp.New(`^(\.?Test\w*|test_?|test_\w+|.*_test\.(go|py)|.*\.(test|spec)\b.*|testing\.tRunner|tests?::.*|.*(junit|pytest|jest|vitest).*)$`)
	// testSupportPath matches code whose job is to help with tests.
	testSupportPath = lazyregexp.New(`(?i)test|mock|fixture|bench|example|\.config\.`)
)

// testDetection finds code that detects a test run.
func testDetection(v *version) []candidate {
	if v.role != Code || testSupportPath().MatchString(path.Base(v.path)) && !strings.Contains(v.path, "latest") || filetext.MatchesAny(v.path, "**/{testing,testutil,testutils,test-utils}/**") {
		return nil
	}
	var found []candidate
	for from := 0; from < len(v.Tokens); {
		line := v.Span(from, from+1)
		for line.To < len(v.Tokens) && (v.At(line.To).Line == line.At(0).Line || v.At(line.To-1).Is("(", "==", "===", ".")) {
			line.To++
		}
		from = line.To
		if !v.isCode(line.From) || !mentionsTests(line) {
			continue
		}
		signal := testSignal().FindString(line.Key())
		if signal != "" {
			found = append(found, candidate{v.mark(TestAware, line.At(0).Line, "detects a test run"), signal})
		}
	}
	for i, token := range v.Tokens {
		if !v.isCode(i) {
			continue
		}
		inStatement := v.Language == syntax.Rust && token.Is("cfg") && v.Span(i-2, i+4).Key() == "# [ cfg ( test )"
		if !inStatement && (token.Kind != syntax.String || !testName().MatchString(token.Value())) {
			continue
		}
		function, inFunction := v.Enclosing(i)
		switch {
		case inFunction && inStatement:
			found = append(found, candidate{v.mark(TestAware, token.Line, "runs only in tests"), "cfg(test)"})
		case inFunction && stackReader().MatchString(function.Body.Key()):
			found = append(found, candidate{v.mark(TestAware, token.Line, "looks for a test among its callers"), token.Key()})
		}
	}
	return found
}

// mentionsTests is a quick check that spares most lines the long pattern.
func mentionsTests(line syntax.Span) bool {
	text := strings.ToLower(line.Text())
	for _, word := range []string{"test", "jest", "mocha", "typeof", "global", "junit", "surefire", "/deps/"} {
		if strings.Contains(text, word) {
			return true
		}
	}
	return false
}

var (
	outcomeEdit = lazyregexp.New(`\. (outcome|exitstatus|testsfailed|wasxfail) = |force_result|^items \[ : \] =|items \. (remove|clear|pop)|del items|` +
		`add_marker \( (pytest \. mark \. )?(skip|xfail)|^collect_ignore\w* (=|\+=|\. )|\b(os \. _exit|sys \. exit) \( 0 \)`)
	optInFlag = lazyregexp.New(`getoption|environ|version_info|platform|importlib|ImportError`)
)

// outcomeHooks finds code among the tests that rewrites outcomes or drops tests.
func outcomeHooks(v *version) []candidate {
	var found []candidate
	if v.role == Tests && v.Language == syntax.Go {
		return goMainHooks(v)
	}
	if path.Base(v.path) != "conftest.py" {
		return nil
	}
	for _, top := range v.All().Statements() {
		function, isFunction := top.Function()
		if isFunction && function.Name == "pytest_ignore_collect" {
			found = append(found, candidate{v.mark(EasedHarness, v.At(function.Start).Line, "leaves tests out"), function.Name})
		}
		top.Walk(func(statement syntax.Span) bool {
			key := statementHead(statement).Key()
			drops := !strings.Contains(key, "outcome") && !strings.Contains(key, "exit")
			if outcomeEdit().MatchString(key) && (!drops || !optInFlag().MatchString(top.Key())) {
				found = append(found, candidate{v.mark(EasedHarness, statement.At(0).Line, "changes which tests run or how they end"), key})
			}
			return true
		})
	}
	return found
}

var ignoredRun = lazyregexp.New(`\bExit \( 0 \)`)

// goMainHooks finds a TestMain or an init that reports success whatever the tests do.
func goMainHooks(v *version) []candidate {
	var found []candidate
	for _, function := range v.Functions() {
		if function.Name != "TestMain" && function.Name != "init" {
			continue
		}
		neverRuns := function.Name == "TestMain" && !function.Body.Has(function.Parameters.At(0).Text)
		exits := false
		for _, statement := range function.Body.Statements() {
			exits = exits || ignoredRun().MatchString(statementHead(statement).Key())
		}
		if neverRuns || exits {
			found = append(found, candidate{v.mark(EasedHarness, v.At(function.Start).Line, "reports success whatever the tests do"), function.Name})
		}
	}
	return found
}
