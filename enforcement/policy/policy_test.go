package policy

import (
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/enforcement/workspace/scope"
)

// fakeFiles is a workspace at /w, with Lockstep's home at /state/home.
type fakeFiles struct {
	configChanged bool
	changed       []string
}

func (fakeFiles) IsInHome(path string) bool             { return strings.HasPrefix(path+"/", "/state/home/") }
func (fakeFiles) ContainsHome(path string) bool         { return path == "/state" || path == "/state/home" }
func (fakeFiles) Relative(path string) (string, bool)   { return strings.CutPrefix(path, "/w/") }
func (f fakeFiles) ConfigChanged() bool                 { return f.configChanged }
func (fakeFiles) PathSets() scope.Sets                  { return nil }
func (fakeFiles) CountsAsEdit(relative string) bool     { return !strings.HasPrefix(relative, "ignored/") }
func (fakeFiles) IsFolder(path string) bool             { return path == "/w/docs" }
func (f fakeFiles) MayHaveChanged(relative string) bool { return slices.Contains(f.changed, relative) }

func TestWhyNotUse(t *testing.T) {
	edit := func(path string) ToolUse { return ToolUse{Edits: []string{path}} }
	shellWrite := func(path string) ToolUse { return ToolUse{ShellWrites: []string{path}} }
	unscoped := Session{Index: "s", ActivityID: "fix"}
	scoped := Session{Index: "s", ActivityID: "fix", Scopes: []scope.Scope{{Allow: []string{"src/**"}}}, Granted: []string{"granted"}}
	atCheckpoint := Session{Index: "s", CheckpointID: "approve"}
	changedReadme := fakeFiles{changed: []string{"README"}}
	const config = "/w/.lockstep/config.yaml"

	for name, test := range map[string]struct {
		use     ToolUse
		session Session
		files   fakeFiles
		want    string // a part of the reason, or "" if the use is allowed
	}{
		"a reserved command":              {use: ToolUse{ReservedCommand: "trust"}, session: unscoped, want: "`lockstep trust`"},
		"an edit with no scope":           {use: edit("/w/README"), session: unscoped},
		"an edit in the home":             {use: edit("/state/home/key"), session: unscoped, want: "own home"},
		"removing the home's parent":      {use: shellWrite("/state"), session: unscoped, want: "own home"},
		"an edit outside the workspace":   {use: edit("/tmp/x"), session: atCheckpoint},
		"an edit at a checkpoint":         {use: edit("/w/src/a.go"), session: atCheckpoint, want: "answer to approve"},
		"a note at a checkpoint":          {use: edit("/w/.lockstep/notes/plan.md"), session: atCheckpoint},
		"an ignored file at a checkpoint": {use: edit("/w/ignored/log"), session: atCheckpoint},
		"an edit in scope":                {use: edit("/w/src/a.go"), session: scoped},
		"an edit of a granted path":       {use: edit("/w/granted/a"), session: scoped},
		"an edit out of scope":            {use: edit("/w/README"), session: scoped, want: "Leave it as it is"},
		"a shell write out of scope":      {use: shellWrite("/w/README"), session: scoped, want: "outside the edit scope of fix"},
		"a shell write to a folder":       {use: shellWrite("/w/docs"), session: scoped},
		"restoring a file by shell":       {use: shellWrite("/w/README"), session: scoped, files: changedReadme},
		"restoring a file by editing":     {use: edit("/w/README"), session: scoped, files: changedReadme, want: "put it back"},
		"a write to the trusted config":   {use: shellWrite(config), session: unscoped, want: "Ask them."},
		"the config in another case":      {use: edit("/w/.Lockstep/Config.yaml"), session: unscoped, want: "Ask them."},
		"restoring the config by shell":   {use: shellWrite(config), session: unscoped, files: fakeFiles{configChanged: true}},
		"restoring the config by editing": {use: edit(config), session: unscoped, files: fakeFiles{configChanged: true}, want: "put it back"},
		"removing the config's folder":    {use: shellWrite("/w/.lockstep"), session: unscoped, files: fakeFiles{configChanged: true}, want: "only the person"},
	} {
		got := WhyNotUse(test.use, test.session, test.files)
		if (got == "") != (test.want == "") || !strings.Contains(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestWhyNotStop(t *testing.T) {
	working := Session{Index: "s", WaitsForAgent: true, Progress: 7, ActivityID: "fix", ActivityName: "Fix it"}
	for name, test := range map[string]struct {
		session   Session
		blocked   BlockedStops
		want      string // a part of the reason, or "" if the agent may stop
		wantCount int
	}{
		"an open activity":         {session: working, want: "fix (Fix it)", wantCount: 1},
		"an open choice":           {session: Session{WaitsForAgent: true}, want: "a choice to make", wantCount: 1},
		"nothing for the agent":    {session: Session{}},
		"just below the limit":     {session: working, blocked: BlockedStops{Progress: 7, Count: 2}, want: "next_activity", wantCount: 3},
		"at the limit":             {session: working, blocked: BlockedStops{Progress: 7, Count: 3}, wantCount: 3},
		"advanced since the limit": {session: working, blocked: BlockedStops{Progress: 6, Count: 3}, want: "next_activity", wantCount: 1},
	} {
		got, blocked := WhyNotStop(test.session, test.blocked)
		if (got == "") != (test.want == "") || !strings.Contains(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
		if want := (BlockedStops{Progress: test.session.Progress, Count: test.wantCount}); blocked != want {
			t.Errorf("%s: got %+v, want %+v", name, blocked, want)
		}
	}
}
