package policy

import "testing"

func TestALineOnlyReadsIfAllOfItsProgramsDo(t *testing.T) {
	for line, mayWrite := range map[string]bool{
		"git status && ls src | wc -l":        false,
		"find . -name '*.go' | head":          false,
		"bash -c 'git diff | tail'":           false,
		"bash fix.sh 2>&1 | tail -3":          true,
		"cat fix.sh | sh; git status":         true,
		"go generate ./... && git diff":       true,
		"find . -name '*.go' -delete && ls":   true,
		"ls; Get-Item (a b) | Remove-Item -r": true,
	} {
		if got := ShellUse(line, "/work", testSystem{}).MayWriteOthers; got != mayWrite {
			t.Errorf("%s: it may write: %v", line, got)
		}
	}
}
