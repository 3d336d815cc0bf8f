package workflows_test

import (
	"slices"
	"testing"
	"testing/fstest"

	"github.com/lockstep/lockstep/workflows"
)

func TestABundleIncludesTheTextsThatACalledWorkflowLinksTo(t *testing.T) {
	bundle, err := workflows.ReadBundle(fstest.MapFS{
		"caller/caller.yaml":            {Data: []byte("id: caller\nactivities: [{id: a, call: callee}]")},
		"callee/callee.yaml":            {Data: []byte("id: callee\nactivities: [{id: b, steps: [{do: Write., technique: write}]}]")},
		"callee/techniques/write.md":    {Data: []byte("---\ninherits: [shared, 'gone']\n---\nSee [the tone](resource:style#tone).")},
		"callee/techniques/shared.md":   {Data: []byte("Be brief.")},
		"callee/techniques/spell.md":    {Data: []byte("Then [write](technique:write) again.")},
		"callee/techniques/unlinked.md": {Data: []byte("Nothing leads here.")},
		"callee/resources/style.md":     {Data: []byte("# Tone\nFirst [spell](technique:spell#rules).")},
	}, "caller/caller.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if got := append(bundle.Techniques(), bundle.Resources()...); !slices.Equal(got, []string{"shared", "spell", "write", "style"}) {
		t.Errorf("the bundle has %v", got)
	}
	if got := bundle.Inherited("write"); !slices.Equal(got, []string{"shared"}) {
		t.Errorf("write inherits %v", got)
	}
	for id, want := range map[string]bool{"shared": true, "spell": true, "spell#more": true, "spel": false, "style": false} {
		if bundle.RefersTo(id) != want {
			t.Errorf("RefersTo(%q) is not %v", id, want)
		}
	}
}
