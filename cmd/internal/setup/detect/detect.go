// Package detect finds the commands that test, lint and build a workspace. Start at [Finder.Choose]; toolchains
// lists the languages.
//
// It reads manifests, Makefiles and scripts, and must never run any of them. If a command turns out not to work
// when the caller tries it, the caller reports that with [Finder.Reject].
package detect

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/workspace/config"
)

// The names of the checks that workflows run.
const (
	Test  = "test"
	Lint  = "lint"
	Build = "build"
)

// Names lists the checks in the order of a config.
func Names() []string { return []string{Test, Lint, Build} }

// Candidate is a command that might be used for a check.
type Candidate struct {
	Name string
	config.Command
	// Obstacle says, as a clause, why the command cannot be used. It is "" if no reason is known.
	Obstacle string
	// unusable matches the output of a failure that the next candidate might avoid.
	unusable *regexp.Regexp
}

// String returns the command as a person would type it, with its folder.
func (c Candidate) String() string {
	text := "`" + strings.Join(c.Argv, " ") + "`"
	if c.Dir != "" {
		text += " in " + c.Dir
	}
	return text
}

// Key returns a string that identifies the candidate.
func (c Candidate) Key() string { return c.Name + " " + c.String() }

// toolchain is a family of build tools. A folder gets at most one command of each for a check.
type toolchain struct {
	name string
	// candidates lists a folder's commands for a check, the best first.
	candidates func(f *folder, check string) []Candidate
	// covers reports whether the command of an outer folder also does the work of an inner one.
	covers func(outer, inner *folder, check string) bool
}

func toolchains() []toolchain {
	always := func(_, _ *folder, _ string) bool { return true }
	return []toolchain{
		{"go", goCandidates, goCovers},
		{"rust", rustCandidates, always},
		{"jvm", jvmCandidates, always},
		{"python", pythonCandidates, always},
		{"node", nodeCandidates, nodeCovers},
	}
}

// Finder picks the commands of one workspace.
type Finder struct {
	tree     *tree
	lists    map[string][]Candidate // A cache of candidates, by folder, source and check.
	rejected map[string]string      // The obstacles that trials have found, by Candidate.Key.
}

// New reads the workspace in the folder root. Programs are looked for on path.
func New(ctx context.Context, root, path string) *Finder {
	t := &tree{root: root, path: path, folders: map[string]*folder{}}
	t.projects = t.findProjects(ctx)
	return &Finder{tree: t, lists: map[string][]Candidate{}, rejected: map[string]string{}}
}

// Notes returns sentences about the files that could not be read.
func (f *Finder) Notes() []string { return f.tree.notes }

// Reject records why a candidate cannot be used, so that [Finder.Choose] goes on to the next.
func (f *Finder) Reject(c Candidate, obstacle string) { f.rejected[c.Key()] = obstacle }

// Choice holds the commands picked for all checks, and the preferred ones that had to be skipped.
type Choice struct {
	Picked  []Candidate
	Skipped []Candidate
}

// Choose picks, for each check, a command for each project that has one.
func (f *Finder) Choose() Choice {
	var choice Choice
	for _, check := range Names() {
		before := len(choice.Picked)
		f.choose(check, &choice)
		if check == Test && len(choice.Picked) == before {
			// This is GNU's name for the tests. Elsewhere it often means lint, so it is the last resort.
			choice.takeFirst(taskCandidates(f.tree.folder(""), Test, "check"), f.rejected)
		}
	}
	return choice
}

// Fallbacks lists every command that Choose could come to pick if those that it picks now were rejected.
func (f *Finder) Fallbacks() []Candidate {
	scratch := *f
	scratch.rejected = map[string]string{}
	first := len(scratch.Choose().Picked)
	var all []Candidate
	for picked := scratch.Choose().Picked; len(picked) > 0; picked = scratch.Choose().Picked {
		all = append(all, picked...)
		for _, c := range picked {
			scratch.Reject(c, "it is assumed to fail")
		}
	}
	return all[first:]
}

// choose adds the commands for one check to choice.
func (f *Finder) choose(check string, choice *Choice) {
	// covered lists the folders that have a command already, by its source: "tasks" or a toolchain's name.
	covered := map[string][]*folder{}
	for _, at := range f.tree.projects {
		// A Makefile or a justfile decides how everything below its folder is checked.
		if slices.ContainsFunc(covered["tasks"], func(outer *folder) bool { return outer.contains(at) }) {
			continue
		}
		tasks := f.list(at, "tasks", check, func(at *folder, check string) []Candidate { return taskCandidates(at, check, check) })
		picked := choice.takeFirst(tasks, f.rejected)
		if picked {
			covered["tasks"] = append(covered["tasks"], at)
			continue
		}
		for _, tools := range toolchains() {
			if slices.ContainsFunc(covered[tools.name], func(outer *folder) bool { return outer.contains(at) && tools.covers(outer, at, check) }) {
				continue
			}
			picked := choice.takeFirst(f.list(at, tools.name, check, tools.candidates), f.rejected)
			if picked {
				covered[tools.name] = append(covered[tools.name], at)
			}
		}
	}
}

// list returns the result of find, which it caches.
func (f *Finder) list(at *folder, source, check string, find func(*folder, string) []Candidate) []Candidate {
	key := at.dir + "\x00" + source + "\x00" + check
	if _, known := f.lists[key]; !known {
		f.lists[key] = find(at, check)
	}
	return f.lists[key]
}

// takeFirst picks the first candidate with no obstacle, and reports whether there was one.
func (c *Choice) takeFirst(candidates []Candidate, rejected map[string]string) bool {
	for _, candidate := range candidates {
		if candidate.Obstacle == "" {
			candidate.Obstacle = rejected[candidate.Key()]
		}
		if candidate.Obstacle == "" {
			c.Picked = append(c.Picked, candidate)
			return true
		}
		c.Skipped = append(c.Skipped, candidate)
	}
	return false
}

// candidate returns a command that runs in the folder, with any obstacle that inspecting it finds.
func (f *folder) candidate(check string, argv ...string) Candidate {
	found := inspect(f, check, argv)
	c := Candidate{Name: check, Command: config.Command{Argv: argv, Dir: f.dir}, Obstacle: found.obstacle}
	if found.needsCI {
		c.Env = map[string]string{"CI": "1"}
	}
	return c
}
