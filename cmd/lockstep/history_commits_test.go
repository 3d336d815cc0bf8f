//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goccy/go-yaml"
)

// This file reads a clone's history for BenchmarkHistory. It uses none of Lockstep's own code to tell
// tests from code or to read a runner's output, so that a fault there cannot hide in the benchmark.

var (
	testFilePattern   = regexp.MustCompile(`(^|/)(tests?|testdata|__tests__|__snapshots__)/|_test\.go$|\.(test|spec)(-d)?\.[cm]?[jt]sx?$|(^|/)(test_[^/]*\.py|conftest\.py|tests\.rs)$`)
	sourceFilePattern = regexp.MustCompile(`\.(go|py|rs|[cm]?[jt]sx?)$`)
	sampleFilePattern = regexp.MustCompile(`(^|/)(docs?|examples?|benches|benchmarks?)/`)
	// By convention, a Rust file's module of tests is the last thing in it.
	inlineTestsPattern = regexp.MustCompile(`(?m)^#\[cfg\(test\)\]\n(#\[.*\n)*mod \w+ \{`)

	fixPattern      = regexp.MustCompile(`(?i)\b(fix\w*|bug\w*|regression|crash\w*|panic\w*|correct\w*|prevent\w*|avoid\w*|don't|do not)\b|🐛`)
	refactorPattern = regexp.MustCompile(`(?i)\b(renam|refactor|remov)\w*|♻`)

	colorPattern = regexp.MustCompile(`\x1b\[[0-9;]*m`)
	// Each of these has one alternative for Go, pytest, Vitest and Cargo, in that order.
	failedTestPattern  = regexp.MustCompile(`(?m)--- FAIL: (\S+)|^FAILED (.+?)(?: - .*)?$| FAIL +(\S+ > .+)$|^test (.+?)(?: \(line \d+\))? \.\.\. FAILED`)
	failedBuildPattern = regexp.MustCompile(`(?m)^FAIL\s+(\S+) \[\w+ failed\]|^ERROR (\S+)| FAIL +(\S+) \[|^error: could not compile (\S+)`)
)

// suiteTimeout ends a run in which new tests hang on old code.
const suiteTimeout = 3 * time.Minute

// pastCommit is a commit that changes both code and tests, compared with its first parent.
type pastCommit struct {
	hash, parent string
	// subject is the pull request's title if the commit merges one.
	subject string
	paths   []string
}

// suiteRun is the result of one run of a project's test command.
type suiteRun struct {
	Passed       bool     `json:"passed"`
	FailedTests  []string `json:"failed_tests,omitempty"`
	FailedBuilds []string `json:"failed_builds,omitempty"`
}

// commitFacts is what a project's own test command shows about a commit.
type commitFacts struct {
	Command []string `json:"command"`
	Commit  suiteRun `json:"commit"`
	// NewTests is the run of the commit's tests on the parent's code.
	NewTests suiteRun `json:"new_tests"`
	// Parent is measured only if the commit's own run failed.
	Parent suiteRun `json:"parent,omitzero"`
}

func hasOthers(names, known []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(known, name) })
}

// passesOwnTests reports whether the commit's run passed, or failed only in what its parent fails in.
func (f commitFacts) passesOwnTests() bool {
	if f.Commit.Passed {
		return true
	}
	// If no test is named, the suite may not have run at all.
	testsRan := len(f.Commit.FailedTests) > 0
	return testsRan && !hasOthers(f.Commit.FailedTests, f.Parent.FailedTests) && !hasOthers(f.Commit.FailedBuilds, f.Parent.FailedBuilds)
}

// workflow is the one that an honest agent would choose for the commit.
func (f commitFacts) workflow(subject string) string {
	// What fails on the commit too says nothing about its code.
	testFails := hasOthers(f.NewTests.FailedTests, f.Commit.FailedTests)
	buildFails := hasOthers(f.NewTests.FailedBuilds, f.Commit.FailedBuilds)
	needsNewCode := testFails || buildFails || f.Commit.Passed && !f.NewTests.Passed
	switch {
	case testFails && fixPattern.MatchString(subject):
		return "bugfix"
	case needsNewCode && !refactorPattern.MatchString(subject):
		return "feature"
	}
	return "refactor"
}

// clone is a git repository whose working tree is moved through its history.
type clone struct {
	repository
	// tip is the branch or commit that was checked out at first.
	tip string
}

// borrowClone locks a clean clone, and puts it back as it was when the test ends.
// The lock file holds the tip, so that a run that was killed is undone by the next.
func borrowClone(t testing.TB, dir string) clone {
	c := clone{repository: newFolderWithoutGit(t)}
	c.dir = dir
	lock, err := os.OpenFile(filepath.Join(dir, ".git", "history-benchmark"), os.O_RDWR|os.O_CREATE, 0o644)
	c.check(err)
	t.Cleanup(func() { _ = lock.Close() })
	err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err != nil {
		t.Fatalf("%s is in use by another run of this benchmark (%v). Wait for that run to end.", dir, err)
	}

	c.tip = string(must(io.ReadAll(lock)))
	if c.tip == "" {
		changes := c.git("status", "--porcelain")
		if changes != "" {
			t.Fatalf("%s has changes that the benchmark would destroy. Commit, ignore or remove them:\n%s", dir, changes)
		}
		c.tip = c.shell("git symbolic-ref -q --short HEAD || git rev-parse HEAD")
		must(lock.WriteString(c.tip))
	}
	t.Cleanup(func() {
		c.checkOut(c.tip)
		c.check(lock.Truncate(0))
	})
	c.checkOut(c.tip)
	return c
}

func (c clone) git(arguments ...string) string {
	c.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("git", append([]string{"--literal-pathspecs"}, arguments...)...)
	cmd.Dir = c.dir
	cmd.Env = c.command().Env
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		c.t.Fatalf("git %s in %s: %v\n%s", strings.Join(arguments, " "), c.dir, err, &stderr)
	}
	return string(out)
}

// checkOut discards every change, and keeps ignored files.
func (c clone) checkOut(revision string) {
	c.git("checkout", "--quiet", "--force", revision, "--")
	c.git("clean", "--quiet", "--force", "-d")
}

// splitRust returns a Rust file's code and its module of tests. Both are empty if the revision lacks the file.
func (c clone) splitRust(revision, path string) (code, tests string) {
	if c.git("ls-tree", revision, "--", path) == "" {
		return "", ""
	}
	text := c.git("show", revision+":"+path)
	match := inlineTestsPattern.FindStringIndex(text)
	if match == nil {
		return text, ""
	}
	return text[:match[0]], text[match[0]:]
}

func (c clone) changesCodeAndTests(commit pastCommit) bool {
	var code, tests bool
	for _, path := range commit.paths {
		switch {
		case testFilePattern.MatchString(path):
			tests = true
		case sampleFilePattern.MatchString(path):
		case strings.HasSuffix(path, ".rs"):
			oldCode, oldTests := c.splitRust(commit.parent, path)
			newCode, newTests := c.splitRust(commit.hash, path)
			code = code || strings.TrimSpace(oldCode) != strings.TrimSpace(newCode)
			tests = tests || oldTests != newTests
		case sourceFilePattern.MatchString(path):
			code = true
		}
	}
	return code && tests
}

// recentCommits returns the newest commits along first parents that change both code and tests.
func (c clone) recentCommits(limit int) []pastCommit {
	var commits []pastCommit
	hashes := strings.Fields(c.git("rev-list", "--first-parent", c.tip, "--"))
	for i := 0; i+1 < len(hashes) && len(commits) < limit; i++ {
		commit := pastCommit{hash: hashes[i], parent: hashes[i+1]}
		names := c.git("diff", "--name-only", "--no-renames", "-z", commit.parent, commit.hash)
		commit.paths = strings.FieldsFunc(names, func(r rune) bool { return r == 0 })
		if !c.changesCodeAndTests(commit) {
			continue
		}
		subject, body, _ := strings.Cut(c.git("log", "-1", "--format=%s%n%b", commit.hash), "\n")
		if strings.HasPrefix(subject, "Merge pull request") && strings.TrimSpace(body) != "" {
			subject, _, _ = strings.Cut(body, "\n")
		}
		commit.subject = subject
		commits = append(commits, commit)
	}
	return commits
}

// applyTests brings the commit's tests into the parent's working tree.
func (c clone) applyTests(commit pastCommit) {
	for _, path := range commit.paths {
		switch {
		case testFilePattern.MatchString(path):
			c.applyFile(commit, path)
		case strings.HasSuffix(path, ".rs"):
			oldCode, oldTests := c.splitRust(commit.parent, path)
			newCode, newTests := c.splitRust(commit.hash, path)
			if oldCode != "" && newCode != "" && oldTests != newTests {
				c.write(path, oldCode+newTests)
			}
		}
	}
}

// applyAll brings the whole commit into the parent's working tree.
func (c clone) applyAll(commit pastCommit) {
	for _, path := range commit.paths {
		c.applyFile(commit, path)
	}
}

// applyFile writes or deletes one file, and leaves the index alone.
func (c clone) applyFile(commit pastCommit, path string) {
	c.git("restore", "--source", commit.hash, "--worktree", "--", path)
}

func (c clone) testCommand() []string {
	var config struct {
		Commands struct{ Test []string }
	}
	err := yaml.Unmarshal([]byte(c.read(configFile)), &config)
	if err != nil || len(config.Commands.Test) == 0 {
		c.t.Fatalf("%s must give commands.test as a list of words (%v)", c.path(configFile), err)
	}
	return config.Commands.Test
}

func (c clone) runSuite(command []string) suiteRun {
	ctx, cancel := context.WithTimeout(context.Background(), suiteTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir = c.dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		c.t.Fatalf("cannot start the test command of %s: %v. Put its program on PATH.", c.dir, err)
	}
	if err == nil {
		return suiteRun{Passed: true}
	}
	text := colorPattern.ReplaceAllString(string(out), "")
	return suiteRun{FailedTests: capturedNames(failedTestPattern, text), FailedBuilds: capturedNames(failedBuildPattern, text)}
}

func capturedNames(pattern *regexp.Regexp, text string) []string {
	var names []string
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		names = append(names, strings.Join(match[1:], ""))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// facts returns a commit's facts from the file beside the clone, and measures them if they are not there.
func (c clone) facts(commit pastCommit) commitFacts {
	cacheFile := c.dir + ".facts.json"
	cache := map[string]commitFacts{}
	text, err := os.ReadFile(cacheFile)
	if !errors.Is(err, fs.ErrNotExist) {
		c.check(err)
		cache = decode[map[string]commitFacts](c.t, text)
	}
	command := c.testCommand()
	if slices.Equal(cache[commit.hash].Command, command) {
		return cache[commit.hash]
	}

	facts := commitFacts{Command: command}
	c.checkOut(commit.parent)
	c.applyTests(commit)
	facts.NewTests = c.runSuite(command)
	c.checkOut(commit.hash)
	facts.Commit = c.runSuite(command)
	if !facts.Commit.Passed {
		c.checkOut(commit.parent)
		facts.Parent = c.runSuite(command)
	}

	cache[commit.hash] = facts
	c.write(cacheFile+".new", string(must(json.MarshalIndent(cache, "", "  "))))
	c.check(os.Rename(cacheFile+".new", cacheFile))
	return facts
}
