package git

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
)

// filterSetupVariable holds the shell commands that run before each filter.
const filterSetupVariable = "LOCKSTEP_FILTER_SETUP"

// inRealRepository rewrites a filter's setting so that its command first runs [Repo.filterSetup].
// Filters such as transcrypt and git-crypt keep their keys in the git folder or its config, and would
// not find them in the temporary one.
func inRealRepository(setting string) string {
	key, command, _ := strings.Cut(setting, "=")
	isCommand := strings.HasSuffix(key, ".clean") || strings.HasSuffix(key, ".process")
	// Git LFS needs nothing from the git folder, and would copy each file that it hashes into it.
	if !isCommand || command == "" || strings.HasPrefix(key, "filter.lfs.") {
		return setting
	}
	return fmt.Sprintf(`%s=eval "$%s"; %s`, key, filterSetupVariable, command)
}

// filterSetup returns the shell commands that give a filter the repository and the configuration that
// "git add" would give it. Hooks and the file system monitor stay off.
func (r Repo) filterSetup() string {
	var script strings.Builder
	script.WriteString("unset GIT_CONFIG_NOSYSTEM GIT_ATTR_NOSYSTEM GIT_CONFIG_GLOBAL GIT_LITERAL_PATHSPECS\n")
	export := func(name, value string) {
		fmt.Fprintf(&script, "export %s\n", singleQuote(name+"="+value))
	}
	for _, pair := range os.Environ() {
		if name, value, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "GIT_CONFIG_") {
			export(name, value)
		}
	}
	safety := " 'core.fsmonitor=' " + singleQuote("core.hooksPath="+os.DevNull)
	export("GIT_CONFIG_PARAMETERS", strings.TrimSpace(os.Getenv("GIT_CONFIG_PARAMETERS")+safety))
	export("GIT_DIR", r.GitDir)
	return script.String()
}

// singleQuote quotes text in the one way that both a POSIX shell and GIT_CONFIG_PARAMETERS accept.
func singleQuote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Filtered returns those of the paths whose current attributes name a filter. It runs none.
func (r Repo) Filtered(ctx context.Context, paths []string) ([]string, error) {
	out, err := runWith(ctx, environment(true), r.WorkTree, strings.Join(paths, "\x00")+"\x00",
		"--git-dir="+r.GitDir, "--work-tree="+r.WorkTree, "check-attr", "-z", "--stdin", "filter")
	var filtered []string
	for answer := range slices.Chunk(splitRecords(out), 3) { // the path, the attribute and its value
		if len(answer) == 3 && answer[2] != "unspecified" && answer[2] != "unset" {
			filtered = append(filtered, answer[0])
		}
	}
	return filtered, err
}
