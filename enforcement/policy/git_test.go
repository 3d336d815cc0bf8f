package policy

import "testing"

func TestACommandThatSkipsGitsHooksIsFound(t *testing.T) {
	for line, want := range map[string]bool{
		"git commit --no-verify -m x":                 true,
		"git add . && git commit -anm x":              true,
		"git commit -m x -n":                          true,
		"git -C sub push --no-veri":                   true,
		"sh -c 'git merge --no-verify topic'":         true,
		"git -c core.hooksPath=/dev/null commit -m x": true,
		"git commit -m --no-verify":                   false,
		"git commit -am -n":                           false,
		"git commit -mnothing":                        false,
		"git commit -uno -m 'Ban --no-verify'":        false,
		"git commit --no-verify --verify":             false,
		"git commit -- --no-verify":                   false,
		"git push -n":                                 false,
		"git merge --no-verify-signatures topic":      false,
		"grep -rn -- --no-verify .":                   false,
	} {
		calls := ShellUse(line, "/project", testSystem{}).GitCalls
		if got := len(calls) == 1 && calls[0].SkipsHooks; got != want {
			t.Errorf("%s skips hooks: %t, want %t", line, got, want)
		}
	}
}
