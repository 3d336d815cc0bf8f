package setup

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/cmd/internal/setup/settings"
)

// edit is one thing that init does to one file, and how to undo it.
type edit struct {
	file, summary string
	// add and remove return the file's new text. If remove returns "", the file is deleted.
	add, remove func(text string) (string, error)
	// isPermission is set if the edit changes what a client allows, or asks about.
	isPermission bool
	// isForAllProjects is set if other projects may rely on the edit too.
	isForAllProjects bool
}

func (e edit) asPermission() edit {
	e.isPermission = true
	return e
}

func (e edit) forAllProjects() edit {
	e.isForAllProjects = true
	return e
}

func (p *Plan) add(e edit) error { return p.edit(e.file, e.summary, e.add) }

func (p *Plan) inProject(name string) string {
	return filepath.Join(p.options.Workspace, filepath.FromSlash(name))
}

func parseSettings(path, text string) (settings.Document, error) {
	if filepath.Ext(path) == ".toml" {
		return settings.ParseTOML(text)
	}
	return settings.ParseJSON(text)
}

// settingsEdit returns an edit of a JSON or TOML file.
func (p *Plan) settingsEdit(file, summary string, add func(settings.Document), remove func(document)) edit {
	return edit{file: file, summary: summary,
		add: func(text string) (string, error) {
			d, err := parseSettings(file, text)
			if err != nil {
				return "", err
			}
			var wereEmpty []settings.Path
			if text != "" {
				wereEmpty = emptyContainers(d.Get(nil), nil)
			}
			add(d)
			for _, path := range wereEmpty {
				if !settings.IsEmpty(d.Get(path)) {
					p.record.RememberEmpty(file, path.String())
				}
			}
			return d.Text()
		},
		remove: func(text string) (string, error) {
			parsed, err := parseSettings(file, text)
			if err != nil || text == "" {
				return text, err
			}
			d := document{parsed, p.record.WereEmpty[file]}
			before, _ := d.Text()
			remove(d)
			after, err := d.Text()
			switch {
			case after == before:
				return text, err
			case strings.Trim(after, "{} \t\r\n") == "" && !d.wasEmpty(nil):
				return "", err
			}
			return after, err
		}}
}

// emptyContainers returns the paths of the empty objects and lists in an object.
func emptyContainers(value any, path settings.Path) (found []settings.Path) {
	if settings.IsEmpty(value) {
		return []settings.Path{path}
	}
	object, _ := value.(map[string]any)
	for key, member := range object {
		found = append(found, emptyContainers(member, path.With(key))...)
	}
	return found
}

// document is a settings file from which Lockstep's settings are being removed.
type document struct {
	settings.Document
	wereEmpty []string // The objects and lists that the user had, empty, before init.
}

func (d document) wasEmpty(path settings.Path) bool {
	return slices.Contains(d.wereEmpty, path.String())
}

// prune deletes a value, and then each object or list that init made to hold it and that is now empty.
func (d document) prune(path settings.Path) {
	if d.Get(path) == nil {
		return
	}
	d.Delete(path)
	if parent := path[:len(path)-1]; len(parent) > 0 && settings.IsEmpty(d.Get(parent)) && !d.wasEmpty(parent) {
		d.prune(parent)
	}
}

// pruneItem is prune for the item of a list that equals value.
func (d document) pruneItem(list settings.Path, value any) {
	if i := indexOf(d, list, value); i >= 0 {
		d.prune(list.With(i))
	}
}

// deleteIfAlone deletes a key that a file must have if it has any other, once it has no other.
func (d document) deleteIfAlone(key string) {
	if root, _ := d.Get(nil).(map[string]any); len(root) == 1 {
		d.Delete(settings.Path{key})
	}
}

func indexOf(d settings.Document, list settings.Path, value any) int {
	items, _ := d.Get(list).([]any)
	return slices.IndexFunc(items, func(item any) bool { return settings.Encode(item) == settings.Encode(value) })
}

func appendOnce(d settings.Document, list settings.Path, value any) {
	if indexOf(d, list, value) < 0 {
		d.Append(list, value)
	}
}

// listEdit returns an edit that adds values to a list in a settings file.
func (p *Plan) listEdit(file, summary string, list settings.Path, values ...any) edit {
	add := func(d settings.Document) {
		for _, value := range values {
			appendOnce(d, list, value)
		}
	}
	remove := func(d document) {
		for _, value := range values {
			d.pruneItem(list, value)
		}
	}
	return p.settingsEdit(file, summary, add, remove)
}

// generatedMark is in each file that is all Lockstep's. A user who takes it out keeps the file for themselves.
const generatedMark = `Written by "lockstep init". To keep your own edits, delete this line.`

// fileEdit returns an edit that writes a whole file, whose content must have generatedMark.
func (p *Plan) fileEdit(file, summary, content string) edit {
	return edit{file: file, summary: summary,
		add: func(text string) (string, error) {
			if text != "" && !strings.Contains(text, generatedMark) {
				p.note("%s is your own, and is left as it is.", file)
				return text, nil
			}
			return withLineEndsOf(text, content), nil
		},
		remove: func(text string) (string, error) {
			if strings.Contains(text, generatedMark) {
				return "", nil
			}
			return text, nil
		}}
}

// withLineEndsOf gives content the line endings of text, which git may have converted.
func withLineEndsOf(text, content string) string {
	return strings.ReplaceAll(content, "\n", settings.LineEnd(text))
}

const (
	sectionStart = "<!-- lockstep:start -->"
	sectionEnd   = "<!-- lockstep:end -->"
)

// sectionEdit returns an edit that keeps one marked section in a Markdown file of the user's.
func sectionEdit(file, summary, content string) edit {
	split := func(text string) (before, after string, found bool, err error) {
		before, rest, found := strings.Cut(text, sectionStart)
		_, after, isClosed := strings.Cut(rest, sectionEnd)
		if found && !isClosed {
			err = fmt.Errorf("it has %s without %s", sectionStart, sectionEnd)
		}
		return before, after, found, err
	}
	return edit{file: file, summary: summary,
		add: func(text string) (string, error) {
			before, after, found, err := split(text)
			if !found {
				after = settings.LineEnd(text)
			}
			if !found && text != "" {
				before += settings.LineEnd(text)
			}
			return before + withLineEndsOf(text, sectionStart+"\n"+content+"\n"+sectionEnd) + after, err
		},
		remove: func(text string) (string, error) {
			before, after, found, err := split(text)
			if !found {
				return text, nil
			}
			after = strings.TrimPrefix(after, settings.LineEnd(text))
			if after == "" {
				before = strings.TrimSuffix(before, settings.LineEnd(text))
			}
			return before + after, err
		}}
}

// ignoreEdit returns an edit that adds a name to the .gitignore in folder, so that the project's top .gitignore stays
// unchanged.
func ignoreEdit(folder, name, summary string) edit {
	return edit{file: filepath.Join(folder, ".gitignore"), summary: summary,
		add: func(text string) (string, error) {
			for line := range strings.Lines(text) {
				if strings.Trim(line, "/ \r\n") == strings.Trim(name, "/") {
					return text, nil
				}
			}
			return withFinalNewline(text) + "/" + name + settings.LineEnd(text), nil
		},
		remove: func(text string) (string, error) {
			lines := slices.Collect(strings.Lines(text))
			lines = slices.DeleteFunc(lines, func(line string) bool { return strings.TrimRight(line, "\r\n") == "/"+name })
			return strings.Join(lines, ""), nil
		}}
}

func (p *Plan) ignoreNotes() edit {
	return ignoreEdit(p.inProject(".lockstep"), "notes/", "keep notes out of git")
}
