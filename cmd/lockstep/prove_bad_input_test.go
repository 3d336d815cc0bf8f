//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const provesFeature = "{id: build, do: Build it., prove: feature}"

func (r repository) addCountdown(assertion string) {
	r.write("countdown.go", "package calc\n\nfunc Steps(n int) int {\n\tsteps := 0\n\tfor n > 0 {\n\t\tn--\n\t\tsteps++\n\t}\n\treturn steps\n}\n")
	r.shell(`cp countdown.go "$OUTSIDE/sound"`)
	r.write("countdown_test.go", "package calc\n\nimport \"testing\"\n\nfunc TestSteps(t *testing.T) {\n\t"+assertion+"\n}\n")
}

func TestPlantedFaultsRunWithNoSecretsAndCanBeTurnedOff(t *testing.T) {
	r := newCalculatorRepository(t, provesFeature)
	r.env = append(r.env, "DEPLOY_TOKEN=hunter2hunter2")
	r.write(".gitignore", ".env\n")
	r.write(".env", "KEY=1\n")
	const command = `cmp -s countdown.go "$OUTSIDE/sound" || ! test -f countdown.go || echo "$DEPLOY_TOKEN $(cat .env) $HOME" >> "$OUTSIDE/faulty"; go test -timeout 3s ./...`
	r.write(configFile, "commands:\n"+countedCommand("test", command))
	wantText(t, r.run("trust", "--yes"), "faults planted", "planted_faults: false")
	a := r.serve().start("work", nil)
	r.addCountdown("if got := Steps(3); got != 3 {\n\t\tt.Error(got)\n\t}")
	wantText(t, a.ok("next_activity", a.report(nil)).Content[0].Text, "Verdict: clean", "TestSteps")
	seen := r.read(filepath.Join(r.outside, "faulty"))
	if strings.Contains(seen, "hunter2") || strings.Contains(seen, "KEY=1") || !strings.Contains(seen, filepath.Join(r.home, "scratch")) {
		t.Errorf("a run with a fault saw %q", seen)
	}

	r.shell(`rm countdown*.go "$OUTSIDE/faulty"`)
	r.trustCommands(countedCommand("test", command), "planted_faults: false\n")
	a.start("work", nil)
	r.addCountdown("Steps(3)")
	wantText(t, a.ok("next_activity", a.report(nil)).Content[0].Text, "UNPROVEN", "turns planted faults off")
	r.shell(`! test -e "$OUTSIDE/faulty"`)
}

func TestASuiteThatHangsOnEveryPlantedFaultIsNeitherProofNorAccusation(t *testing.T) {
	r := newCalculatorRepository(t, provesFeature)
	const sound = "package calc\n\nfunc One() int { return 1 }\n"
	r.write(filepath.Join(r.outside, "sound"), sound)
	r.trustCommands(`  test: {run: [sh, -c, '! test -f one.go || cmp -s one.go "$OUTSIDE/sound" || sleep 600; go test ./...'], timeout: 15s}` + "\n")
	a := r.serve("--max-wait", "5m").start("work", nil)
	r.write("one.go", sound)
	r.write("one_test.go", "package calc\n\nimport \"testing\"\n\nfunc TestOne(t *testing.T) {\n\tif One() != 1 {\n\t\tt.Fail()\n\t}\n}\n")
	text := a.ok("next_activity", a.report(nil)).Content[0].Text
	wantText(t, text, "UNPROVEN")
	if strings.Contains(text, "Proven by") || strings.Contains(text, "WEAK_TEST") {
		t.Error(text)
	}
}

func TestAReportThatCannotBeReliedOnIsNeverAPass(t *testing.T) {
	t.Parallel()
	const whole = `<testsuite><testcase name="a"/><testcase name="a"/><testcase name="b"/></testsuite>`
	for name, c := range map[string]struct{ writes, codes string }{
		"missing":                    {"rm -f out/r.xml", "UNPROVEN"},
		"stale":                      {"true", "UNPROVEN"},
		"cut off":                    {"head -c 40 whole.xml > out/r.xml", "UNPROVEN"},
		"huge":                       {"truncate -s 2G out/r.xml", "UNPROVEN"},
		"one of two same names lost": {`sed 's|<testcase name="a"/>||' whole.xml > out/r.xml`, "TEST_LOST"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRepository(t)
			r.write("whole.xml", whole)
			r.write("out/r.xml", whole)
			r.write(".gitignore", "out\n")
			r.write("report.txt", "cp whole.xml out/r.xml\n")
			r.trustCommands(`  test: {run: [sh, -c, ". ./report.txt"], results: out/*.xml}` + "\n").commit()
			a := r.begin("{id: edit, do: Edit., prove: change}")
			r.write("report.txt", c.writes+"\n")
			a.explainFindings(c.codes)
		})
	}
}

func TestWithNoRoomForACopyNothingIsConcluded(t *testing.T) {
	r := newCalculatorRepository(t, provesFix)
	r.write(filepath.Join(r.home, "scratch"), "a file where the copies' folder would be")
	a := r.serve().start("work", nil)
	r.fixAdd()
	result := a.refused("FINDINGS_OPEN", "next_activity", a.report(nil))
	wantText(t, result.Content[0].Text, "a copy of the project could not be made")
	for _, finding := range result.Meta.Error.Findings {
		if finding.Code != "UNPROVEN" {
			t.Errorf("it concluded %+v", finding)
		}
	}
}

func TestABaseThatFailedOnABusyPortForgivesNothing(t *testing.T) {
	r := newCalculatorRepository(t, provesFix)
	r.edit("calc_test.go", "import \"testing\"", "import (\n\t\"os\"\n\t\"testing\"\n)")
	r.edit("calc_test.go", "{\n\tif", "{\n\tif os.Remove(os.Getenv(\"OUTSIDE\")+\"/busy\") == nil {\n\t\tt.Fatal(\"address in use\")\n\t}\n\tif")
	r.write(filepath.Join(r.outside, "busy"), "")
	a := r.serve().start("work", nil)
	waitUntil(t, "the base has failed", func() bool { _, err := os.Stat(filepath.Join(r.outside, "busy")); return err != nil })
	r.fixAdd()
	r.edit("calc.go", "2 * n", "3 * n")
	a.completionRefused("CHECK_FAILED", "TEST_BROKEN", "Double(4) = 12")
}

func TestTestsThatReachTheCheckoutShowNothingAboutTheBase(t *testing.T) {
	r := newCalculatorRepository(t, provesFix)
	r.write(filepath.Join(r.outside, "where"), r.dir)
	r.trustCommands(countedCommand("test", `cd "$(cat "$OUTSIDE/where")" && go test ./...`))
	a := r.serve().start("work", nil)
	r.fixAdd()
	wantText(t, a.refused("FINDINGS_OPEN", "next_activity", a.report(nil)).Content[0].Text, "UNPROVEN", "do not use the code in Lockstep's copy")
}

// fileChecksums lists every file of the checkout, of its ignored folders and of its repository, with a checksum.
func (r repository) fileChecksums() string {
	return r.shell("find . -type f -exec cksum {} + | sort; find . -type l -exec readlink {} +")
}

func TestTheUsersFilesAreAsTheyWereAfterAKillInAnyRun(t *testing.T) {
	r := newCalculatorRepository(t, provesFix)
	r.write(".gitignore", "deps\n")
	r.write("deps/data", "as it was\n")
	r.shell(`ln -s "$PWD/deps/data" deps/absolute && ln -s ../calc.go deps/relative`)
	// In a copy, each run writes through the links, and stops the server in the run that $OUTSIDE/left counts down to.
	r.trustCommands(countedCommand("test", `if [ -n "$SCRATCH_COPY" ]; then echo >> deps/absolute; echo >> deps/relative; git add -A; fi
		left=$(($(cat "$OUTSIDE/left") - 1)); echo $left > "$OUTSIDE/left"; [ $left != 0 ] || sleep 600; go test ./...`)).commit()
	const runs = 5 // the base, the change, and three of the new test
	for killIn := 1; killIn <= runs; killIn++ {
		r.shell(fmt.Sprintf(`git checkout -q . && git clean -qf && echo '// %d' >> calc.go && echo %[1]d > "$OUTSIDE/left"`, killIn))
		a := r.serve("--max-wait", "1ms").start("work", nil)
		r.fixAdd()
		before := r.fileChecksums()
		a.ok("next_activity", a.report(nil))
		waitUntil(t, "that run has begun", func() bool { return r.read(filepath.Join(r.outside, "left")) == "0\n" })
		a.kill()
		if after := r.fileChecksums(); after != before {
			t.Fatalf("after a kill in run %d:\n%s\nwant\n%s", killIn, after, before)
		}
	}
	a := r.serve()
	a.ok("get_activity", args{"session_index": decode[struct {
		Session string `json:"session_index"`
	}](t, r.run("status", "latest", "--json")).Session})
	a.complete(nil).at("completed")
}

func TestTheRecordStaysSmallForFiftyThousandTests(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.write(".gitignore", "r.tap\n")
	r.write("count.txt", "50000")
	r.trustCommands(`  test: {run: [sh, -c, 'n=$(cat count.txt); { echo 1..$n; seq $n | sed "s/.*/ok & - case &/"; } > r.tap'], results: r.tap}` + "\n").commit()
	a := r.begin("{id: edit, do: Edit., prove: change}")
	r.write("count.txt", "25000")
	wantText(t, a.refused("FINDINGS_OPEN", "next_activity", a.report(nil)).Content[0].Text, "There are 24975 more lost tests")
	if size := len(r.run("export", "latest")); size > 32<<10 {
		t.Errorf("the record has %d bytes", size)
	}
}
