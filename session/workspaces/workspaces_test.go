package workspaces

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/auth"
)

func TestAWorkspaceMustLieWithinWhatIsAllowed(t *testing.T) {
	base, err := RealFolder(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	project := filepath.Join(base, "project")
	inner := filepath.Join(project, "inner")
	if err := os.MkdirAll(inner, 0o755); err != nil {
		t.Fatal(err)
	}
	agent := auth.Caller{ID: "a", Role: auth.Agent}
	for _, c := range []struct {
		name, root  string
		caller      auth.Caller
		clientRoots []string
		requested   string
		// want is a folder, or the code of the refusal.
		want string
	}{
		{name: "the root is the default", root: project, want: project},
		{name: "a relative path starts at the root", root: project, requested: "inner", want: inner},
		{name: "a folder above the root", root: project, requested: base, want: "FORBIDDEN"},
		{name: "a folder that does not exist", root: project, requested: "missing", want: "INVALID_ARGUMENT"},
		{name: "the client's first root is the default", clientRoots: []string{inner, project}, want: inner},
		{name: "a folder above the client's roots", clientRoots: []string{inner}, requested: project, want: "FORBIDDEN"},
		{name: "a token may choose within the root", root: project, caller: agent, requested: inner, want: inner},
		{name: "a token may not choose without a root", caller: agent, clientRoots: []string{project}, requested: project, want: "FORBIDDEN"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := Resolver{Root: c.root}.Resolve(c.caller, c.clientRoots, c.requested)
			if refusal, ok := errors.AsType[*enforcement.Refusal](err); ok {
				got = refusal.Code
			}
			if got != c.want {
				t.Errorf("got %q (%v), want %q", got, err, c.want)
			}
		})
	}
}
