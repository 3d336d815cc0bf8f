package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/workspace/gitrules"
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

// Settings reads the configuration as it is now.
func (r Repo) Settings(ctx context.Context) (Settings, error) {
	out, err := r.run(ctx, "config", "--list", "-z")
	if err != nil {
		return Settings{}, err
	}
	var s Settings
	home, _ := os.UserHomeDir()
	folder := os.Getenv("XDG_CONFIG_HOME")
	if folder == "" {
		folder = filepath.Join(home, ".config")
	}
	ignore := filepath.Join(folder, "git", "ignore")
	attributes := filepath.Join(folder, "git", "attributes")
	for record := range strings.SplitSeq(out, "\x00") {
		key, value, hasValue := strings.Cut(record, "\n")
		if !hasValue {
			value = "true"
		}
		on := !slices.Contains([]string{"false", "no", "off", "0", ""}, strings.ToLower(value))
		switch key {
		case "core.autocrlf":
			s.AutoCRLF = on
		case "core.filemode":
			s.NoFileMode = !on
		case "core.symlinks":
			s.NoSymlinks = !on
		case "core.ignorecase":
			s.IgnoreCase = on
		case "core.precomposeunicode":
			s.Precompose = on && runtime.GOOS == "darwin"
		case "core.excludesfile":
			ignore = value
		case "core.attributesfile":
			attributes = value
		default:
			if strings.HasPrefix(key, "filter.") {
				s.Filters = append(s.Filters, key+"="+value)
			}
		}
	}
	read := func(path string) string {
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = filepath.Join(home, rest)
		}
		path = absolute(r.WorkTree, path)
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return ""
		}
		text, _ := textfile.ReadBytes(path, gitrules.MaxFileBytes) // git, too, goes on without a file that it cannot read
		return string(text)
	}
	s.UserIgnore, s.UserAttributes = read(ignore), read(attributes)
	s.InfoIgnore = read(filepath.Join(r.CommonDir, "info", "exclude"))
	s.InfoAttributes = read(filepath.Join(r.CommonDir, "info", "attributes"))
	return s, nil
}

// HashConverted returns the ids that "git add" would give these paths under the
// given settings and attributes alone. It works in a throw-away git folder, so
// the repository's configuration is not read and no object is written.
func (r Repo) HashConverted(ctx context.Context, s Settings, attributes string, tracked Index, paths []string) (Index, error) {
	scratch, err := r.scratchGitDir(attributes)
	if scratch != "" {
		defer os.RemoveAll(scratch)
	}
	if err != nil {
		return Index{}, fmt.Errorf("cannot make a temporary git folder: %w", err)
	}
	env := append(environment(false), "GIT_DIR="+scratch, "GIT_WORK_TREE="+r.WorkTree,
		"GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull)
	var options []string
	for _, setting := range append([]string{
		fmt.Sprint("core.autocrlf=", s.AutoCRLF), fmt.Sprint("core.ignorecase=", s.IgnoreCase),
		"core.safecrlf=false", "core.attributesFile=" + os.DevNull,
	}, s.Filters...) {
		options = append(options, "-c", setting)
	}
	git := func(input string, args ...string) (string, error) {
		return runWith(ctx, env, r.WorkTree, input, slices.Concat(options, args)...)
	}
	// Git leaves the line ends of a file that was committed with CRLF, so it
	// must see the tracked versions.
	var before strings.Builder
	for _, path := range paths {
		if f, ok := tracked.Lookup(path); ok && f.Mode&0o170000 == 0o100000 {
			fmt.Fprintf(&before, "%o %x\t%s\x00", f.Mode, f.ID, path)
		}
	}
	if _, err := git(before.String(), "update-index", "-z", "--index-info"); err != nil {
		return Index{}, err
	}
	if _, err := git(strings.Join(paths, "\x00")+"\x00", "update-index", "--add", "--remove", "--replace", "--info-only", "-z", "--stdin"); err != nil {
		return Index{}, err
	}
	listing, err := git("", "ls-files", "-z", "--stage")
	return ParseIndex(listing), err
}

func (r Repo) scratchGitDir(attributes string) (string, error) {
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
	// git-crypt's filter looks for its keys here. A dangling link does no harm.
	_ = os.Symlink(filepath.Join(r.GitDir, "git-crypt"), filepath.Join(dir, "git-crypt"))
	return dir, nil
}
