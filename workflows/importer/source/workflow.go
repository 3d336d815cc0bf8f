package source

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/internal/yamltree"
	"github.com/lockstep/lockstep/workflows/yamlform"
)

// Shared is the workflow whose techniques, resources and fragments all others may use by a bare name.
const Shared = "meta"

// reader reads the files of one workflow. It parses each file once.
type reader struct {
	*Report
	library fs.FS
	parsed  map[string]*yamltree.Node
	used    map[*yamltree.Node]bool // the fragments that have been referred to
}

// FileOf returns the path of the definition in a workflow's folder, or "".
func FileOf(library fs.FS, folder string) string {
	for _, name := range []string{"workflow.yaml", "workflow.yml"} {
		if file := path.Join(folder, name); IsFile(library, file) {
			return file
		}
	}
	return ""
}

// Read reads the workflow in a folder of the library. The result is usable only if the report has
// no errors.
func Read(library fs.FS, folder string, report *Report) *Workflow {
	r := &reader{Report: report, library: library, parsed: map[string]*yamltree.Node{}, used: map[*yamltree.Node]bool{}}
	file := FileOf(library, folder)
	root := r.parse(file)
	if root == nil {
		return nil
	}
	f := r.open(file, root, "the workflow")
	defer f.close()
	f.find("$schema")
	w := &Workflow{Place: f.Place, Folder: folder, ID: f.require("id"), Version: f.str("version"), Title: f.str("title"), Author: f.str("author"),
		Description: f.text("description"), Tags: f.texts("tags"), Rules: r.rules(f, folder), Techniques: byAudience(r, f, "techniques", (*fields).texts)}
	for _, item := range f.list("variables") {
		v := r.open(file, item, "a variable")
		w.Variables = append(w.Variables, Variable{
			Place:       v.Place,
			Name:        v.require("name"),
			Type:        v.str("type"),
			Description: v.str("description"),
			Required:    v.is("required", true),
			Default:     v.get("defaultValue"),
		})
		v.close()
	}
	r.activities(f, w)
	r.reportUnusedFragments(file, f.get("fragments"))
	initial := f.text("initialActivity")
	var ids []string
	for _, activity := range w.Activities {
		if i := slices.Index(ids, activity.ID); i >= 0 && activity.ID != "" {
			r.AddError(activity.Place, "Another activity has the id %s too, in %s. Rename or remove one.", activity.ID, w.Activities[i].File)
		}
		ids = append(ids, activity.ID)
	}
	switch i := slices.Index(ids, initial.Text); {
	case len(r.Errors) > 0:
	case len(ids) == 0:
		r.AddError(f.Place, "The workflow has no activities. They are the YAML files in its folder activities.")
	case i >= 0:
		w.Activities = slices.Concat(w.Activities[i:i+1], w.Activities[:i], w.Activities[i+1:])
	case initial.Text == "":
		r.AddLoss(f.Place, "There is no initialActivity, so a session starts at %s.", ids[0])
	default:
		r.AddError(initial.Place, "There is no activity %.60q.%s", initial.Text, suggest.Hint(initial.Text, ids))
	}
	return w
}

// parse returns a file's YAML, or nil if it cannot be read. It reports a file's errors only once.
func (r *reader) parse(file string) *yamltree.Node {
	if value, known := r.parsed[file]; known || file == "" {
		return value
	}
	r.parsed[file] = nil
	if text, ok := ReadFile(r.library, file, r.Report); ok {
		value, problems := yamlform.Read(file, text)
		for _, problem := range problems {
			r.AddError(Place{file, problem.Line}, "%s", problem.Message)
		}
		r.parsed[file] = value
	}
	return r.parsed[file]
}

// byAudience reads a list that may be divided between orchestrator and workers, who are one agent here.
func byAudience[T any](r *reader, f *fields, key string, read func(*fields, string) []T) []T {
	value := f.get(key)
	if value == nil || value.Kind != yamltree.Mapping {
		return read(f, key)
	}
	audiences := r.open(f.File, value, key)
	defer audiences.close()
	return slices.Concat(read(audiences, "universal"), read(audiences, "workflow"), read(audiences, "activity"))
}

// rules reads the rules of a workflow or an activity, and resolves references to fragments.
func (r *reader) rules(f *fields, folder string) (rules []Text) {
	for _, item := range byAudience(r, f, "rules", (*fields).list) {
		switch {
		case len(item.Fields) == 1 && item.Fields[0].Key.Text == "ref":
			if fragments, name := r.fragment("rules", f.textOf(item.Fields[0].Value), folder); fragments != nil {
				rules = append(rules, fragments.texts(name)...)
			}
		case len(item.Fields) == 1: // "name: the rule", without quotes
			rules = append(rules, Text{Place{f.File, item.Line}, item.Fields[0].Key.Text + ": " + f.textOf(item.Fields[0].Value).Text})
		default:
			rules = append(rules, f.textOf(item))
		}
	}
	return rules
}

// fragment finds the mapping that has the fragment `[workflow::]name`, and returns it with the name.
func (r *reader) fragment(kind string, ref Text, folder string) (*fields, string) {
	folders := []string{folder, Shared}
	name := ref.Text
	if other, rest, qualified := strings.Cut(name, "::"); qualified {
		folders = []string{other, folder}
		name = rest
	}
	for _, folder := range folders {
		file := FileOf(r.library, folder)
		value := r.parse(file)
		for _, key := range []string{"fragments", kind} {
			if value != nil {
				value = r.open(file, value, "fragments").get(key)
			}
		}
		if value != nil && r.open(file, value, "fragments").get(name) != nil {
			fragments := r.open(file, value, "fragments")
			r.used[fragments.get(name)] = true
			return fragments, name
		}
	}
	r.AddLoss(ref.Place, "There is no fragment %.60q among the %s of %s, so it is missing here. Put that workflow's folder beside this one, and import again.", name, kind, folders[0])
	return nil, ""
}

// reportUnusedFragments reports a loss for each fragment that nothing referred to.
func (r *reader) reportUnusedFragments(file string, fragments *yamltree.Node) {
	if fragments == nil {
		return
	}
	for _, kind := range fragments.Fields {
		for _, fragment := range kind.Value.Fields {
			if !r.used[fragment.Value] {
				r.AddLoss(Place{file, fragment.Key.Line}, "Nothing in this workflow uses the fragment %s, so it was left out.", fragment.Key.Text)
			}
		}
	}
}

// activities reads the activities that workflow.yaml contains or refers to, and then those in its
// folder.
func (r *reader) activities(f *fields, w *Workflow) {
	activitiesFolder := path.Join(w.Folder, cmp.Or(f.str("activitiesDir"), "activities"))
	w.ActivitiesFolder = activitiesFolder
	read := map[string]bool{}
	add := func(file, folder string) {
		if value := r.parse(file); value != nil && !read[file] {
			read[file] = true
			w.Activities = append(w.Activities, r.activity(file, value, folder))
		}
	}
	for _, item := range f.list("activities") {
		if item.Kind != yamltree.Scalar {
			w.Activities = append(w.Activities, r.activity(f.File, item, w.Folder))
			continue
		}
		other, rest, _ := strings.Cut(item.Text, "/")
		files := []string{path.Join(activitiesFolder, item.Text), path.Join(w.Folder, item.Text), path.Join(other, "activities", rest), path.Join(other, rest)}
		if i := slices.IndexFunc(files, func(file string) bool { return IsFile(r.library, file) }); i >= 0 {
			folder, _, _ := strings.Cut(files[i], "/")
			add(files[i], folder)
		} else {
			r.AddError(Place{f.File, item.Line}, "There is no activity file %.100q. If it is another workflow's, put that one's folder beside this one.", item.Text)
		}
	}
	err := fs.WalkDir(r.library, activitiesFolder, func(file string, entry fs.DirEntry, err error) error {
		switch extension := strings.ToLower(path.Ext(file)); {
		case err != nil:
			return err
		case read[file] || strings.HasPrefix(entry.Name(), ".") || !IsFile(r.library, file):
		case path.Dir(file) == activitiesFolder && (extension == ".yaml" || extension == ".yml"):
			add(file, w.Folder)
		default:
			r.AddLoss(Place{file, 1}, "The file is not an activity of this workflow, and was not copied.")
		}
		return nil
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.AddError(f.Place, "The activities cannot be read: %v.", err)
	}
}
