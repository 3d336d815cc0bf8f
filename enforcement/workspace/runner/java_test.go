package runner_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/lockstep/lockstep/enforcement/testresults"
)

const calcTest = "calc/src/test/java/shop/ShopTest.java"

var allJavaTests = statuses{
	"calc/shop.ShopTest.adds": passed, "calc/shop.ShopTest.isWrong": failed, "calc/shop.ShopTest.later": skipped,
	"cart/shop.ShopTest.fills": passed,
}

func newJavaProject(t *testing.T, program string) *project {
	t.Helper()
	if *installed == "" {
		t.Skip(`"make runners" installs the jars that this test needs, and runs it`)
	}
	p := newProject(t, "java", program)
	p.spec.Env = map[string]string{"JARS": filepath.Join(*installed, "java", "usr", "share"), "GRADLE_USER_HOME": t.TempDir()}
	return p
}

func testJava(t *testing.T, p *project, argv ...string) {
	t.Helper()
	whole := p.run(argv...).want(1, allJavaTests)
	whole.wantMessage("calc/shop.ShopTest.isWrong", "expected:<4> but was:<3>")
	whole.wantDeclared("calc/shop.ShopTest.adds", calcTest, "adds", false)
	// The reports of the full run are still there, and must not be counted.
	p.runSelected(whole.selection("calc/shop.ShopTest.adds"), argv...).want(0, statuses{"calc/shop.ShopTest.adds": passed})
	p.write(calcTest, "package shop;\npublic class ShopTest { @org.junit.Test public void adds() { missing(); } }\n")
	broken := p.run(argv...).want(1, statuses{calcTest: notBuilt, "cart/shop.ShopTest.fills": passed})
	broken.wantMessage(calcTest, "missing()")
	if !testresults.IsMissingName(broken.test(calcTest).Message) {
		t.Error("a missing method does not read as a missing name")
	}
	p.write(calcTest, "package shop;\npublic class ShopTest { @org.junit.Test public void adds() { System.exit(0); } }\n")
	for _, test := range p.run(argv...).Report.Tests {
		if test.Path == calcTest && test.Status == passed {
			t.Errorf("a test that exits gives %+v", test)
		}
	}
}

func TestMaven(t *testing.T) {
	p := newJavaProject(t, "mvn")
	// Maven writes to its repository, so it gets a copy.
	jars := t.TempDir()
	must(t, exec.Command("cp", "-a", p.spec.Env["JARS"]+"/java", p.spec.Env["JARS"]+"/maven-repo", jars).Run())
	p.write("Makefile", "test:\n\tmvn --offline -Dmaven.repo.local="+jars+"/maven-repo test\n")
	p.run("make").want(2, allJavaTests)
	testJava(t, p, "mvn", "--offline", "-Dmaven.repo.local="+jars+"/maven-repo", "test")
}

func TestGradle(t *testing.T) {
	p := newJavaProject(t, "gradle")
	p.write("gradlew", "#!/bin/sh\nexec gradle --offline --no-daemon --configuration-cache \"$@\"\n")
	testJava(t, p, "./gradlew", "test")
}
