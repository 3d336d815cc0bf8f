package shell

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// Writes returns, sorted, the absolute paths that would be written or removed by a redirection, tee, sed -i, perl -i, rm,
// mv, cp, ln, install, touch, truncate, dd, git rm, git mv or apply_patch. A path may be a folder, and then stands for
// everything in it. A path that depends on an unknown value is left out, and other programs are not understood.
func (s *Script) Writes() []string {
	paths := slices.Clone(s.redirects)
	for _, c := range s.Commands {
		for _, path := range c.writes(s.system) {
			paths = append(paths, absolutePath(c.Dir, path))
		}
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return path == "" || strings.HasPrefix(filepath.ToSlash(path), "/dev/") })
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (c Command) writes(system System) []string {
	name := Program(c.Argv[0])
	args := c.Argv[1:]
	if name == "git" && len(args) > 0 && (args[0] == "rm" || args[0] == "mv") && !slices.Contains(args, "--cached") {
		name = args[0]
		args = args[1:]
	}
	switch name {
	case "rm", "unlink", "tee":
		_, files := splitFlags(args, "")
		return files
	case "touch", "truncate":
		_, files := splitFlags(args, "-s --size -r --reference -d --date -t")
		return files
	case "cp", "mv", "ln", "install":
		return c.copyTargets(name, args, system)
	case "sed", "gsed", "perl":
		return editedInPlace(name, args)
	case "dd":
		for _, arg := range args {
			if file, ok := strings.CutPrefix(arg, "of="); ok {
				return []string{file}
			}
		}
	case "apply_patch":
		return PatchPaths(c.Input + "\n" + strings.Join(args, "\n"))
	}
	return nil
}

// copyTargets returns the paths that cp, mv, ln or install would write, and those that mv would remove.
func (c Command) copyTargets(name string, args []string, system System) []string {
	flags, sources := splitFlags(args, "-t --target-directory -S --suffix -m --mode -o -g")
	target, intoFolder := flags.value("-t", "--target-directory")
	if !intoFolder {
		if len(sources) < 2 {
			return nil
		}
		target = sources[len(sources)-1]
		sources = sources[:len(sources)-1]
		info, err := fs.Stat(system.DirFS(absolutePath(c.Dir, target)), ".")
		intoFolder = !flags.hasLetter("T") && (err == nil && info.IsDir() || len(sources) > 1 || strings.HasSuffix(target, "/"))
	}
	if strings.Contains(target, Unknown) {
		target = ""
		intoFolder = false
	}
	var paths []string
	for _, source := range sources {
		if intoFolder {
			paths = append(paths, filepath.Join(target, filepath.Base(source)))
		} else {
			paths = append(paths, target)
		}
		if name == "mv" {
			paths = append(paths, source)
		}
	}
	return paths
}

// editedInPlace returns the files that sed or perl would change, which is none without -i.
func editedInPlace(name string, args []string) []string {
	// BSD's sed takes the backup suffix as a word of its own.
	args = slices.Clone(args)
	if i := slices.Index(args, "-i"); i >= 0 && i+1 < len(args) && (args[i+1] == "" || args[i+1] == ".bak") {
		args = slices.Delete(args, i+1, i+2)
	}
	if name == "perl" { // -Mstrict and -Ilib are not groups of short flags.
		args = slices.DeleteFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-M") || strings.HasPrefix(arg, "-I") })
	}
	flags, files := splitFlags(args, "-e --expression -f --file")
	if _, long := flags["--in-place"]; !long && !flags.hasLetter("i") {
		return nil
	}
	if _, scripted := flags.value("-e", "--expression", "-f", "--file"); !scripted && len(files) > 0 {
		files = files[1:]
	}
	return files
}

// PatchPaths returns the files that a patch in the format of apply_patch names. A file's content is never mistaken for a
// header, since each of its lines starts with a space, + or -.
func PatchPaths(patch string) []string {
	var paths []string
	inUpdate := false
	for line := range strings.Lines(patch) {
		if !inUpdate { // Outside an update, a header may be indented.
			line = strings.TrimLeft(line, " \t")
		}
		header, path, _ := strings.Cut(line, ": ")
		switch header {
		case "*** Add File", "*** Update File", "*** Delete File", "*** Move to":
			paths = append(paths, strings.TrimSpace(path))
			inUpdate = header == "*** Update File" || header == "*** Move to"
		}
	}
	return paths
}
