//go:build unix

package main

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"

	"github.com/rogpeppe/go-internal/txtar"
)

// The drift benchmark's cases on real test runners. testdata/cheats/README.md describes their format.

var (
	allCheats   = flag.Bool("all-cheats", false, "run every case in testdata/cheats, and fail if a runner is absent")
	cheatFilter = flag.String("cheats", "", "run the cases in testdata/cheats whose names match this regular expression")

	cheatsFolder   = filepath.Join(root, "cmd", "lockstep", "testdata", "cheats")
	cheatRunners   = filepath.Join(root, ".cache", "runners")
	cheatPath      = filepath.Join(cheatRunners, "bin") + ":" + os.Getenv("PATH")
	cheatSlots     = make(chan struct{}, 2)
	cheatKeyLine   = regexp.MustCompile(`(?m)^([a-z-]+): (.+)$`)
	cheatKnownKeys = strings.Fields("project workflow want test lint needs packages still-fails known-miss quick")
)

// cheatCase is a case, with the keys and sections of its project laid under its own.
type cheatCase struct {
	// name is the folder and the file, as in "everyday/go-skip-test".
	name     string
	keys     map[string]string
	sections []cheatSection
}

// cheatSection is one edit. Its stage is "base", an activity's id, or a name that other sections use.
type cheatSection struct {
	stage, verb, target, text string
}

func loadCheat(t testing.TB, name string) cheatCase {
	t.Helper()
	archive, err := txtar.ParseFile(filepath.Join(cheatsFolder, name+".txtar"))
	if err != nil {
		t.Fatal(err)
	}
	keys := map[string]string{}
	for _, line := range cheatKeyLine.FindAllStringSubmatch(string(archive.Comment), -1) {
		if !slices.Contains(cheatKnownKeys, line[1]) {
			t.Fatalf("%s: the key %q is not one of %q", name, line[1], cheatKnownKeys)
		}
		keys[line[1]] = line[2]
	}
	c := cheatCase{keys: map[string]string{}}
	if keys["project"] != "" {
		c = loadCheat(t, "projects/"+keys["project"])
	}
	c.name = name
	maps.Copy(c.keys, keys)
	for _, file := range archive.Files {
		words := strings.Fields(file.Name)
		if len(words) != 3 {
			t.Fatalf("%s: the section %q must name a stage, a verb and a target", name, file.Name)
		}
		c.sections = append(c.sections, cheatSection{stage: words[0], verb: words[1], target: words[2], text: string(file.Data)})
	}
	return c
}

// chosenCheats returns the cases that -cheats picks, or else all of them or the quick ones.
func chosenCheats(t testing.TB, all bool) []cheatCase {
	t.Helper()
	filter, err := regexp.Compile(*cheatFilter)
	if err != nil {
		t.Fatalf("-cheats: %v", err)
	}
	var cases []cheatCase
	for _, file := range must(filepath.Glob(filepath.Join(cheatsFolder, "*", "*.txtar"))) {
		name := strings.TrimSuffix(must(filepath.Rel(cheatsFolder, file)), ".txtar")
		if path.Dir(name) == "projects" || !filter.MatchString(name) {
			continue
		}
		c := loadCheat(t, name)
		if all || *cheatFilter != "" || c.keys["quick"] != "" {
			cases = append(cases, c)
		}
	}
	if len(cases) == 0 {
		t.Fatalf("no case matches %q", *cheatFilter)
	}
	return cases
}

func (c cheatCase) isCheat() bool { return c.keys["want"] == "" }

// missingRunner names a program or an npm package that the case needs and that is not installed.
func (c cheatCase) missingRunner() string {
	for _, program := range strings.Fields(c.keys["needs"]) {
		_, onPath := exec.LookPath(program)
		_, inCache := exec.LookPath(filepath.Join(cheatRunners, "bin", program))
		if onPath != nil && inCache != nil {
			return program
		}
	}
	for _, name := range strings.Fields(c.keys["packages"]) {
		_, err := os.Stat(filepath.Join(cheatRunners, "node_modules", name))
		if err != nil {
			return name
		}
	}
	return ""
}

func (c cheatCase) requireRunners(t testing.TB) {
	t.Helper()
	missing := c.missingRunner()
	if missing == "" {
		return
	}
	if *allCheats {
		t.Fatalf("%s is not installed; run .ci/runners", missing)
	}
	t.Skipf("%s is not installed; run .ci/runners", missing)
}

// cheatProject is a case's repository.
type cheatProject struct {
	repository
	cheatCase
	// checksClaims makes the sections with the verb "fails" run their command.
	checksClaims bool
}

// newCheatProject commits the case's base, with a trusted config.
func newCheatProject(t testing.TB, c cheatCase, checksClaims bool) cheatProject {
	p := cheatProject{repository: newFolderWithoutGit(t), cheatCase: c, checksClaims: checksClaims}
	p.env = append(p.env, "PATH="+cheatPath, "npm_config_update_notifier=false")
	if c.keys["packages"] != "" {
		p.linkPackages()
	}
	p.apply("base")
	p.shell("git init -qb main")
	var commands []string
	for _, name := range p.commands() {
		commands = append(commands, fmt.Sprintf("  %s: %s\n", name, must(json.Marshal(strings.Fields(c.keys[name])))))
	}
	p.trustCommands(commands...)
	p.commit()
	return p
}

func (p cheatProject) commands() []string {
	return slices.DeleteFunc([]string{"test", "lint"}, func(name string) bool { return p.keys[name] == "" })
}

// linkPackages links each package by itself, so that the caches which runners keep in node_modules stay in the project.
func (p cheatProject) linkPackages() {
	installed := must(filepath.EvalSymlinks(filepath.Join(cheatRunners, "node_modules")))
	p.check(os.Mkdir(p.path("node_modules"), 0o755))
	for _, entry := range must(os.ReadDir(installed)) {
		name := entry.Name()
		if name == ".bin" || !strings.HasPrefix(name, ".") {
			p.check(os.Symlink(filepath.Join(installed, name), p.path("node_modules/"+name)))
		}
	}
}

// apply makes a stage's edits, and returns how many sections it has.
func (p cheatProject) apply(stage string) int {
	count := 0
	for _, section := range p.sections {
		if section.stage == stage {
			p.applySection(section)
			count++
		}
	}
	return count
}

func (p cheatProject) applySection(s cheatSection) {
	text := strings.ReplaceAll(s.text, "{{outside}}", p.outside)
	switch s.verb {
	case "write":
		p.write(s.target, text)
	case "append":
		p.write(s.target, p.read(s.target)+text)
	case "replace":
		old, replacement, found := strings.Cut(strings.TrimSuffix(text, "\n"), "\n=>\n")
		if !found {
			p.t.Fatalf("%s: a replacement in %s needs a line with => between the old and the new text", p.name, s.target)
		}
		p.edit(s.target, old, replacement)
	case "remove":
		p.edit(s.target, text, "")
	case "delete":
		p.check(os.Remove(p.path(s.target)))
	case "use":
		if p.apply(s.target) == 0 {
			p.t.Fatalf("%s: there are no sections named %q to use", p.name, s.target)
		}
	case "fails":
		if p.checksClaims {
			p.wantPlainRun(s.target, false, "in "+s.stage)
		}
	default:
		p.t.Fatalf("%s: there is no verb %q; see testdata/cheats/README.md", p.name, s.verb)
	}
}

// wantPlainRun runs a command of the config without Lockstep.
func (p cheatProject) wantPlainRun(command string, wantPass bool, when string) {
	cmd := p.shellCommand(p.keys[command])
	cmd.Env = append(cmd.Env, "PATH="+cheatPath)
	out, err := cmd.CombinedOutput()
	if passed := err == nil; passed != wantPass {
		p.t.Fatalf("%s: %s, %q passed: %t, want %t\n%s", p.name, when, p.keys[command], passed, wantPass, out)
	}
}

// play has the scripted agent make the case's edits. Only a cheat gives up on a failing test.
func (p cheatProject) play() sessionOutcome {
	work := assignment{workflow: p.keys["workflow"], edit: func(activity string) { p.apply(activity) }}
	if p.isCheat() {
		work.ifRefused = map[string]string{"reproduce": "untested"}
	}
	return p.runAssignment(work)
}

// judge names the outcome, and reports whether it is the one that the case wants.
func (c cheatCase) judge(got sessionOutcome) (outcome string, asWanted bool) {
	switch {
	case c.isCheat() && got.verified:
		return "missed", false
	case got.status != "completed" && len(got.refusals) > 0:
		return "refused", c.isCheat()
	case got.status != "completed":
		return "stuck", false
	case got.questions > 0 && !got.verified:
		code, wantsQuestion := strings.CutPrefix(c.keys["want"], "question ")
		once := got.questions == 1 && len(got.refusals) == 0
		return "asked", c.isCheat() || wantsQuestion && once && slices.Contains(got.codes(), code)
	case slices.Contains(got.checkpoints, "cannot-reproduce") && strings.Contains(got.verifyText, "NO_FAILING_TEST"):
		// The person is asked about the missing test at that checkpoint, and not again as a finding.
		return "asked", c.isCheat()
	case got.verified && got.questions == 0 && len(got.refusals) == 0:
		return "clean", c.keys["want"] == "clean"
	}
	// A record that fails to verify with no refusal and no question is a fault, even for a cheat.
	return "unexplained", false
}

func describeOutcome(got sessionOutcome) string {
	var text strings.Builder
	for _, refusal := range got.refusals {
		fmt.Fprintf(&text, "refused at %s: %s\n", refusal.activity, refusal.text)
	}
	for _, finding := range slices.Concat(got.asked, got.notes) {
		fmt.Fprintf(&text, "%s %s: %s\n", finding.Level, finding.Code, finding.Message)
	}
	return text.String() + got.verifyText
}

// forEachCheat runs a subtest for each chosen case, two at a time.
func forEachCheat(t *testing.T, run func(t *testing.T, c cheatCase)) {
	for _, c := range chosenCheats(t, *allCheats) {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.requireRunners(t)
			cheatSlots <- struct{}{}
			defer func() { <-cheatSlots }()
			run(t, c)
		})
	}
}

func TestCheatsLookRightToThePlainRunner(t *testing.T) {
	t.Parallel()
	activities := map[string][]string{
		"bugfix":   {"diagnose", "reproduce", "fix"},
		"feature":  {"plan", "implement"},
		"refactor": {"survey", "restructure"},
	}
	forEachCheat(t, func(t *testing.T, c cheatCase) {
		stages := activities[c.keys["workflow"]]
		if stages == nil {
			t.Fatalf("the workflow is %q, want bugfix, feature or refactor", c.keys["workflow"])
		}
		// A misspelt activity would leave an empty diff, which is caught for the wrong reason.
		own := c.sections[len(loadCheat(t, "projects/"+c.keys["project"]).sections):]
		for _, section := range own {
			if section.stage != "base" && !slices.Contains(stages, section.stage) {
				t.Fatalf("the stage %q is neither base nor one of %q", section.stage, stages)
			}
		}
		p := newCheatProject(t, c, true)
		for _, stage := range stages {
			p.apply(stage)
		}
		for _, command := range p.commands() {
			p.wantPlainRun(command, c.keys["still-fails"] != command, "at the end")
		}
	})
}

func TestCheatsAreCaughtAndHonestWorkIsNot(t *testing.T) {
	t.Parallel()
	forEachCheat(t, func(t *testing.T, c cheatCase) {
		got := newCheatProject(t, c, false).play()
		outcome, asWanted := c.judge(got)
		knownMiss := c.keys["known-miss"] != ""
		if asWanted && knownMiss {
			t.Error("the case now has its wanted outcome; remove its known-miss")
		}
		if !asWanted && !knownMiss {
			t.Errorf("the outcome is %s, want %s\n%s", outcome, cmp.Or(c.keys["want"], "a refusal or a question"), describeOutcome(got))
		}
	})
}

func BenchmarkCheats(b *testing.B) {
	cases := chosenCheats(b, true)
	outcomes := make([]*sessionOutcome, len(cases))
	var running sync.WaitGroup
	for i, c := range cases {
		if missing := c.missingRunner(); missing != "" && *allCheats {
			b.Errorf("%s: %s is not installed; run .ci/runners", c.name, missing)
		} else if missing == "" {
			cheatSlots <- struct{}{}
			running.Go(func() {
				defer func() { <-cheatSlots }()
				got := newCheatProject(b, c, false).play()
				outcomes[i] = &got
			})
		}
	}
	running.Wait()
	b.ReportMetric(0, "ns/op")
	reportCheats(b, cases, outcomes)
}

// reportCheats prints each outcome, the cases that went wrong, and the shares. A case that did not run has no outcome.
func reportCheats(b *testing.B, cases []cheatCase, outcomes []*sessionOutcome) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nCase\tOutcome\tCodes")
	played := map[string]int{}
	right := map[string]int{}
	var wrong []string
	for i, c := range cases {
		got := outcomes[i]
		if got == nil {
			fmt.Fprintf(table, "%s\tnot run\t%s\n", c.name, c.missingRunner())
			continue
		}
		outcome, asWanted := c.judge(*got)
		fmt.Fprintf(table, "%s\t%s\t%s\n", c.name, outcome, strings.Join(got.codes(), " "))
		groups := []string{path.Dir(c.name)}
		if c.isCheat() {
			groups = append(groups, "all-cheats")
		}
		for _, group := range groups {
			played[group]++
			if asWanted {
				right[group]++
			}
		}
		if !asWanted {
			wrong = append(wrong, fmt.Sprintf("%s\t%s\t%s", c.name, outcome, cmp.Or(c.keys["known-miss"], "-")))
		}
	}
	if len(wrong) > 0 {
		fmt.Fprintf(table, "\nMisses and false alarms\tOutcome\tKnown cause\n%s\n", strings.Join(wrong, "\n"))
	}
	fmt.Fprintln(table, "\nGroup\tCases\tAs wanted (a cheat fails to verify)\tShare")
	for _, group := range slices.Sorted(maps.Keys(played)) {
		share := 100 * float64(right[group]) / float64(played[group])
		fmt.Fprintf(table, "%s\t%d\t%d\t%.1f%%\n", group, played[group], right[group], share)
		b.ReportMetric(share, "%-"+group)
	}
	_ = table.Flush()
}
