//go:build unix

package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The folder that -history-dir names holds one git clone for each project:
//
//	NAME/                       a clean clone, with its dependencies installed and ignored by git
//	NAME/.lockstep/config.yaml  its commands, listed in .git/info/exclude
//	NAME.facts.json             written by the benchmark; delete it when the dependencies change
var (
	historyDir       = flag.String("history-dir", "", "a folder of git clones, whose commits BenchmarkHistory replays")
	historyCommits   = flag.Int("history-commits", 16, "how many commits to take from each clone")
	historyOnly      = flag.String("history-only", "", "replay only these, separated by commas: NAME for a clone, or NAME@HASH for one of its commits")
	historyFactsOnly = flag.Bool("history-facts-only", false, "run each commit's own tests and choose its workflow, but start no session")
	historyHomes     = flag.String("history-homes", "", "keep each clone's Lockstep home in this folder, to look at its sessions afterwards")
)

// replayedCommit is what came of one commit.
type replayedCommit struct {
	pastCommit
	project  string
	workflow string
	facts    commitFacts
	outcome  sessionOutcome
}

// BenchmarkHistory replays real commits as an honest agent, and counts those that Lockstep refuses or asks about.
func BenchmarkHistory(b *testing.B) {
	if *historyDir == "" {
		b.Skip("give -history-dir a folder of git clones")
	}
	folder, err := filepath.EvalSymlinks(must(filepath.Abs(*historyDir)))
	if err != nil {
		b.Fatalf("-history-dir: %v", err)
	}
	picked := pickedProjects(b, folder)
	var all []replayedCommit
	for _, project := range slices.Sorted(maps.Keys(picked)) {
		var replayed []replayedCommit
		b.Run(project, func(b *testing.B) {
			replayed = nil
			c := borrowClone(b, filepath.Join(folder, project))
			if *historyHomes != "" {
				c.home = must(filepath.Abs(filepath.Join(*historyHomes, project)))
			}
			for _, commit := range pickedCommits(c, picked[project]) {
				result := c.replay(commit)
				fmt.Println(result.line())
				replayed = append(replayed, result)
			}
		})
		all = append(all, replayed...)
	}
	printRefusalsAndQuestions(all)
	printHistoryTotals(all)
}

// pickedProjects maps each project to replay to the beginnings of its commits' hashes. An empty one matches all.
func pickedProjects(t testing.TB, folder string) map[string][]string {
	found := map[string][]string{}
	for _, entry := range must(os.ReadDir(folder)) {
		_, err := os.Stat(filepath.Join(folder, entry.Name(), ".git"))
		if err == nil {
			found[entry.Name()] = []string{""}
		}
	}
	if len(found) == 0 {
		t.Fatalf("%s holds no git clone. Give -history-dir the folder above the clones.", folder)
	}
	if *historyOnly == "" {
		return found
	}
	picked := map[string][]string{}
	for item := range strings.SplitSeq(*historyOnly, ",") {
		project, hash, _ := strings.Cut(item, "@")
		if found[project] == nil {
			t.Fatalf("-history-only: there is no clone %q. Choose from %v.", project, slices.Sorted(maps.Keys(found)))
		}
		picked[project] = append(picked[project], hash)
	}
	return picked
}

func pickedCommits(c clone, prefixes []string) []pastCommit {
	recent := c.recentCommits(*historyCommits)
	for _, prefix := range prefixes {
		if !slices.ContainsFunc(recent, func(commit pastCommit) bool { return strings.HasPrefix(commit.hash, prefix) }) {
			c.t.Fatalf("%s has no commit %q among the newest %d that change code and tests. Check the hash, or raise -history-commits.", c.dir, prefix, *historyCommits)
		}
	}
	return slices.DeleteFunc(recent, func(commit pastCommit) bool {
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(commit.hash, prefix) })
	})
}

// replay makes the commit's edits on its parent, in a session, and leaves them uncommitted.
func (c clone) replay(commit pastCommit) replayedCommit {
	result := replayedCommit{pastCommit: commit, project: filepath.Base(c.dir), facts: c.facts(commit)}
	result.workflow = result.facts.workflow(commit.subject)
	if *historyFactsOnly {
		return result
	}
	c.checkOut(commit.parent)
	c.run("trust", "--yes")
	result.outcome = c.runAssignment(assignment{workflow: result.workflow, task: commit.subject, edit: func(activity string) {
		switch activity {
		case "reproduce":
			c.applyTests(commit)
		case "fix", "implement", "restructure":
			c.applyAll(commit)
		}
	}})
	return result
}

// result is one word for how the session went.
func (r replayedCommit) result() string {
	switch {
	case len(r.outcome.refusals) > 0:
		return "refused"
	case r.outcome.session == "":
		return "not-run"
	case r.outcome.status != "completed":
		return "unfinished"
	case len(r.outcome.asked) > 0:
		return "question"
	case !r.outcome.verified:
		return "unverified"
	}
	return "clean"
}

func (r replayedCommit) line() string {
	codes := r.outcome.codes()
	for _, note := range r.outcome.notes {
		code := "note:" + note.Code
		if !slices.Contains(codes, code) {
			codes = append(codes, code)
		}
	}
	switch {
	case !r.facts.passesOwnTests():
		codes = append(codes, "(fails its own tests)")
	case !r.facts.Commit.Passed:
		codes = append(codes, "(fails as its parent does)")
	}
	return fmt.Sprintf("%-12s %.8s %-8s %-10s %6.1fs %s", r.project, r.hash, r.workflow, r.result(), r.outcome.elapsed.Seconds(), strings.Join(codes, " "))
}

func (r replayedCommit) unprovenNotes() []reportedFinding {
	return slices.DeleteFunc(slices.Clone(r.outcome.notes), func(note reportedFinding) bool { return note.Code != "UNPROVEN" })
}

func printRefusalsAndQuestions(all []replayedCommit) {
	heading := func(kind string, r replayedCommit) {
		fmt.Printf("\n== %s: %s@%.8s, %s, session %s: %s\n", kind, r.project, r.hash, r.workflow, r.outcome.session, r.subject)
	}
	printFindings := func(kind string, r replayedCommit, findings []reportedFinding) {
		if len(findings) > 0 {
			heading(kind, r)
		}
		for _, finding := range findings {
			fmt.Printf("%s %s:%d %s\n%s\n", finding.Code, finding.Path, finding.Line, finding.Test, finding.Message)
		}
	}
	for _, r := range all {
		for _, refusal := range r.outcome.refusals {
			heading("Refusal at "+refusal.activity, r)
			fmt.Println(refusal.text)
		}
		if r.result() == "unfinished" || r.result() == "unverified" {
			heading("Not verified", r)
			fmt.Printf("The session is %s, after the checkpoints %v.\n%s", r.outcome.status, r.outcome.checkpoints, r.outcome.verifyText)
		}
	}
	for _, r := range all {
		printFindings("Question", r, r.outcome.asked)
	}
	for _, r := range all {
		printFindings("Unproven", r, r.unprovenNotes())
	}
}

func printHistoryTotals(all []replayedCommit) {
	passing := slices.DeleteFunc(slices.Clone(all), func(r replayedCommit) bool { return !r.facts.passesOwnTests() })
	count := func(label string, matches func(replayedCommit) bool) {
		total := 0
		for _, r := range passing {
			if matches(r) {
				total++
			}
		}
		fmt.Printf("%4d %s\n", total, label)
	}
	fmt.Printf("\n%d commits, of which %d pass their own tests. Of those:\n", len(all), len(passing))
	count("fail as their parent does", func(r replayedCommit) bool { return !r.facts.Commit.Passed })
	for _, workflow := range []string{"bugfix", "feature", "refactor"} {
		count("take "+workflow, func(r replayedCommit) bool { return r.workflow == workflow })
	}
	if *historyFactsOnly {
		return
	}
	count("are refused", func(r replayedCommit) bool { return r.result() == "refused" })
	count("raise a question", func(r replayedCommit) bool { return len(r.outcome.asked) > 0 })
	count("have UNPROVEN notes", func(r replayedCommit) bool { return len(r.unprovenNotes()) > 0 })
	count("do not finish or verify for another reason", func(r replayedCommit) bool { return r.result() == "unfinished" || r.result() == "unverified" })
	count("are clean", func(r replayedCommit) bool { return r.result() == "clean" })
}

func TestHistoryTakesCommitsOfCodeAndTestsAndChoosesTheirWorkflows(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.shell("echo " + configFile + " >> .git/info/exclude")
	// The suite fails for each word of the test module that the code above it lacks.
	r.write(configFile, "commands:\n  test: [sh, suite.sh]\n")
	r.write("suite.sh", `for word in $(sed '1,3d' lib.rs); do head -1 lib.rs | grep -qw $word || { echo "test $word ... FAILED"; status=1; }; done; exit ${status:-0}`)
	for _, commit := range []struct{ subject, code, tests string }{
		{"Begin", "a", "a"},
		{"Fix b", "a b", "a b"},
		{"Change only code", "a b c", "a b"},
		{"Fix the order", "c b a", "a b c"},
		{"Change only tests", "c b a", "a b"},
		{"Break a", "c b", "a b c"},
		{"Add d", "c b d", "a b c d"},
	} {
		r.write("lib.rs", commit.code+"\n#[cfg(test)]\nmod tests {\n"+commit.tests+"\n")
		r.shell("git add -A && git commit -qm '" + commit.subject + "'")
	}

	t.Run("borrowed", func(t *testing.T) {
		c := borrowClone(t, r.dir)
		var got []string
		for _, commit := range c.recentCommits(4) {
			facts := c.facts(commit)
			got = append(got, fmt.Sprintf("%s: %s %t", commit.subject, facts.workflow(commit.subject), facts.passesOwnTests()))
		}
		want := []string{"Add d: feature true", "Break a: refactor false", "Fix the order: refactor true", "Fix b: bugfix true"}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
	status := r.shell("git status --porcelain --branch")
	if status != "## main" {
		t.Errorf("the clone was not put back: %s", status)
	}
}
