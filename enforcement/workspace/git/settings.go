package git

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/workspace/gitrules"
	"github.com/lockstep/lockstep/internal/atomicfile"
	"github.com/lockstep/lockstep/internal/filekind"
	"github.com/lockstep/lockstep/internal/textfile"
)

// Settings is the configuration that decides what a commit of a work tree holds.
// The zero value is git's default.
type Settings struct {
	AutoCRLF   bool
	NoFileMode bool
	NoSymlinks bool
	IgnoreCase bool
	Precompose bool
	Filters    []string // filter.<name>.<key>=<value>

	// The text of the person's own rule files, and of those in the .git folder.
	UserIgnore, UserAttributes string
	InfoIgnore, InfoAttributes string
}

// Settings reads the repository's current configuration.
func (r Repo) Settings(ctx context.Context) (Settings, error) {
	out, err := r.run(ctx, "config", "--list", "-z")
	if err != nil {
		return Settings{}, err
	}
	var s Settings
	home, _ := os.UserHomeDir()
	configHome := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	ignoreFile := filepath.Join(configHome, "git", "ignore")
	attributesFile := filepath.Join(configHome, "git", "attributes")
	for record := range strings.SplitSeq(out, "\x00") {
		key, value, hasValue := strings.Cut(record, "\n")
		if !hasValue {
			value = "true"
		}
		switch key {
		case "core.excludesfile":
			ignoreFile = value
		case "core.attributesfile":
			attributesFile = value
		default:
			s.set(key, value)
		}
	}
	s.UserIgnore = r.readRuleFile(ignoreFile, home)
	s.UserAttributes = r.readRuleFile(attributesFile, home)
	s.InfoIgnore = r.readRuleFile(filepath.Join(r.CommonDir, "info", "exclude"), home)
	s.InfoAttributes = r.readRuleFile(filepath.Join(r.CommonDir, "info", "attributes"), home)
	return s, nil
}

// set applies one entry of git's configuration. It ignores those that do not affect a commit's content.
func (s *Settings) set(key, value string) {
	enabled := !slices.Contains([]string{"false", "no", "off", "0", ""}, strings.ToLower(value))
	switch key {
	case "core.autocrlf":
		s.AutoCRLF = enabled
	case "core.filemode":
		s.NoFileMode = !enabled
	case "core.symlinks":
		s.NoSymlinks = !enabled
	case "core.ignorecase":
		s.IgnoreCase = enabled
	case "core.precomposeunicode":
		s.Precompose = enabled && runtime.GOOS == "darwin"
	default:
		if strings.HasPrefix(key, "filter.") {
			s.Filters = append(s.Filters, key+"="+value)
		}
	}
}

// readRuleFile returns the text of an ignore or attributes file. Like git, it treats an unreadable file as empty.
func (r Repo) readRuleFile(path, home string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		path = filepath.Join(home, rest)
	}
	path = absolute(r.WorkTree, path)
	if info, err := os.Stat(path); err != nil || !filekind.IsFile(info) {
		return ""
	}
	text, _ := textfile.ReadBytes(path, gitrules.MaxFileBytes)
	return string(text)
}

// HashConverted returns the ids that "git add" would give these paths under the given settings and
// attributes alone. It works in a temporary git folder, so git reads none of the repository's configuration
// and writes no object. A filter that runs can read both.
func (r Repo) HashConverted(ctx context.Context, s Settings, attributes string, tracked Index, paths []string) (Index, error) {
	gitDir, err := r.tempGitDir(attributes)
	if gitDir != "" {
		defer atomicfile.RemoveAll(gitDir)
	}
	if err != nil {
		return Index{}, fmt.Errorf("cannot make a temporary git folder: %w", err)
	}
	env := append(environment(false), "GIT_DIR="+gitDir, "GIT_WORK_TREE="+r.WorkTree,
		"GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull, filterSetupVariable+"="+r.filterSetup())
	var options []string
	for _, setting := range []string{
		fmt.Sprint("core.autocrlf=", s.AutoCRLF), fmt.Sprint("core.ignorecase=", s.IgnoreCase),
		"core.safecrlf=false", "core.attributesFile=" + os.DevNull,
	} {
		options = append(options, "-c", setting)
	}
	for _, setting := range s.Filters {
		options = append(options, "-c", inRealRepository(setting))
	}
	git := func(input string, args ...string) (string, error) {
		return runWith(ctx, env, r.WorkTree, input, slices.Concat(options, args)...)
	}
	// Git leaves the line ends of a file that was committed with CRLF, so it
	// must see the tracked versions.
	var trackedEntries strings.Builder
	for _, path := range paths {
		if f, ok := tracked.Lookup(path); ok && f.Mode&0o170000 == 0o100000 {
			fmt.Fprintf(&trackedEntries, "%o %x\t%s\x00", f.Mode, f.ID, path)
		}
	}
	if _, err := git(trackedEntries.String(), "update-index", "-z", "--index-info"); err != nil {
		return Index{}, err
	}
	if _, err := git(strings.Join(paths, "\x00")+"\x00", "update-index", "--add", "--remove", "--replace", "--info-only", "-z", "--stdin"); err != nil {
		return Index{}, err
	}
	listing, err := git("", "ls-files", "-z", "--stage", "-v")
	return ParseIndex(listing), err
}

// tempGitDir creates a git folder that borrows the repository's objects and has only the given
// attributes. The caller must remove it, even if there is an error.
func (r Repo) tempGitDir(attributes string) (string, error) {
	dir, err := os.MkdirTemp("", "lockstep-git-")
	if err != nil {
		return "", err
	}
	config := "[core]\nrepositoryformatversion = 0\n"
	if r.SHA256 {
		config = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
	}
	for name, text := range map[string]string{
		"HEAD": "ref: refs/heads/main\n", "config": config, "refs/.keep": "", "info/attributes": attributes,
		"objects/info/alternates": filepath.ToSlash(filepath.Join(r.CommonDir, "objects")) + "\n",
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return dir, err
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return dir, err
		}
	}
	return dir, nil
}
