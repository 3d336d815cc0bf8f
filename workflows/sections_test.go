package workflows_test

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/lockstep/lockstep/workflows"
)

const sectioned = "---\n# not a heading\n---\n# Guide\n\nIntro.\n\n## Rules & Limits\n\nBe brief.\n\n### Détail\n\nFine.\n\n" +
	"## Template ##\n\n````md\n```\n## Inside\n```\n````\n\n## Template\n\nSecond.\n"

func TestASectionIsServedByItsAnchor(t *testing.T) {
	bundle := workflows.Bundle{Files: map[string]string{"resources/guide.md": sectioned, "resources/c#.md": "# Sharp\nText."}}
	rules := "## Rules & Limits\n\nBe brief.\n\n### Détail\n\nFine."
	for id, want := range map[string]string{
		"guide#rules--limits": rules, "guide#rules-limits": rules, "guide#Rules & Limits": rules,
		"guide#détail":     "### Détail\n\nFine.",
		"guide#template":   "## Template ##\n\n````md\n```\n## Inside\n```\n````",
		"guide#template-1": "## Template\n\nSecond.",
		"c#":               "# Sharp\nText.", "c##sharp": "# Sharp\nText.",
		"guide#inside": "", "guide#not-a-heading": "", "guide#": "", "other#template": "",
	} {
		if got, found := bundle.Resource(id); got != want || found != (want != "") {
			t.Errorf("%s gives %q, %v; want %q", id, got, found, want)
		}
	}
	if got := bundle.SuggestResources("guide#templet"); !slices.Contains(got, "guide#template") {
		t.Errorf("an unknown section is likened to %v", got)
	}
}

func TestAModelMayNameASection(t *testing.T) {
	for anchor, want := range map[string]string{"template": "", "templet": `resources/guide.md has no section "templet". Did you mean guide#template`} {
		bundle, err := workflows.ReadBundle(fstest.MapFS{
			"caller/caller.yaml":        {Data: []byte("id: caller\nactivities: [{id: a, call: callee}]")},
			"callee/callee.yaml":        {Data: []byte("id: callee\nactivities: [{id: b, do: Write., resources: ['guide#" + anchor + "']}]")},
			"callee/resources/guide.md": {Data: []byte(sectioned)},
		}, "caller/caller.yaml")
		if err != nil {
			t.Fatal(err)
		}
		if got := workflows.Validate(bundle).Error(); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("#%s: got %q, want %q", anchor, got, want)
		}
	}
}
