package tree

import (
	"reflect"
	"slices"
	"testing"
)

func TestVersion1StateFolderOpens(t *testing.T) {
	const (
		state  = "testdata/state-v1"
		first  = "fd44bc89cde29de03cd182e40f93c84b8174690d"
		second = "a568a0f5c36e8fe6065fa07c995115ba106afa25"
		digest = "034db4c52e7f95281571cacdea5ab52e0f8d1ca453471df058545a14aceae06e"
	)
	h, err := Resume(t.Context(), "/src/shop", state, digest)
	if err != nil {
		t.Fatal(err)
	}
	if h.RulesDigest() != digest || h.rules.Repos[""].Ignore[""] != "*.log\n" {
		t.Errorf("rules %s: %+v", h.RulesDigest(), h.rules.Repos[""])
	}
	if got, err := h.Changed(t.Context(), first, second); !slices.Equal(got, []string{"src/a"}) {
		t.Errorf("changed: %q, %v", got, err)
	}
	if root := h.store.loadStatCache(digest).root; len(root.children) != 2 || root.children[1].children[0].name != "a" {
		t.Errorf("stamps: %+v", root)
	}
}

func TestVersion1StartStateOpens(t *testing.T) {
	got, ok := store("testdata/start-v1").loadStart()
	want := &startState{
		tree:              "tttttttttttttttttttt",
		untracked:         map[string]string{"note.md": "nnnnnnnnnnnnnnnnnnnn"},
		submodules:        map[string]string{"lib/": "cccccccccccccccccccc"},
		ignoringUntracked: []string{"lib/"},
		leftOut:           map[string]bool{"lib/build": true},
	}
	if !ok || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
