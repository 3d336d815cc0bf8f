package runner_test

import (
	"strings"
	"testing"
)

func TestCargoReportsAndSelects(t *testing.T) {
	p := newProject(t, "cargo", "cargo")
	whole := p.run("sh", "-c", "cargo test -q").want(101, statuses{
		"calc::adds": passed, "calc::adds_wrongly": failed, "calc::later": skipped, "calc::parse::tests::refuses": passed,
		"calc/test/api::works": passed, "shop/test/api::works": passed,
		"calc/doc add": passed, "calc/doc add #2": failed,
	})
	whole.wantMessage("calc::adds_wrongly", "left: 3")
	whole.wantDeclared("calc::parse::tests::refuses", "calc/src/parse.rs", "refuses", false)
	whole.wantDeclared("calc/doc add", "calc/src/lib.rs", "add", false)

	one := p.runSelected(whole.selection("calc::adds"), "cargo", "test").want(0, statuses{"calc::adds": passed})
	if strings.Contains(one.Output, "Doc-tests") || strings.Contains(one.Output, "api.rs") {
		t.Errorf("other suites ran:\n%s", one.Output)
	}
	p.runSelected(whole.selection("calc/doc add"), "cargo", "test").want(101, statuses{"calc/doc add": passed, "calc/doc add #2": failed})
	p.runSelected(inFile("calc/src/parse.rs", "refuses"), "cargo", "test", "--all-targets").want(0, statuses{"calc::parse::tests::refuses": passed})
	p.runSelected(inFile("calc/tests/api.rs"), "cargo", "test", "-p", "shop").want(0, statuses{})
}

func TestCargoReportsBuildErrorsAndEarlyExits(t *testing.T) {
	p := newProject(t, "cargo", "cargo")
	p.write("shop/tests/api.rs", "#[test]\nfn works() { missing(); }\n")
	broken := p.run("cargo", "test", "-p", "shop").want(101, statuses{"shop/test/api": notBuilt})
	broken.wantMessage("shop/test/api", "cannot find function `missing`")
	wantText(t, broken.Output, "error[E0425]")
	p.write("shop/tests/api.rs", "#[test]\nfn a() {}\n#[test]\nfn b() { std::process::exit(0) }\n#[test]\nfn c() {}\n")
	p.run("cargo", "test", "-p", "shop", "--", "--test-threads", "1").want(0, statuses{"shop/test/api::a": passed, "shop/test/api::b": failed})
}
