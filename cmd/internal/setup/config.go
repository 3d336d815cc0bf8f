package setup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/cmd/internal/setup/detect"
	"github.com/lockstep/lockstep/cmd/internal/setup/settings"
	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/internal/place"
)

const newConfig = `# What Lockstep may run for a workflow's checks. After an edit, run "lockstep trust".
# A command is a list of words, or {run: [...], timeout: 5m, dir: web, env: {CI: "1"}}.
version: 1
commands:
`

// maxPassedOver bounds the notes about commands that could not be taken.
const maxPassedOver = 8

func (p *Plan) planConfig(ctx context.Context) error {
	existing, err := workspace.Inspect(p.options.Workspace)
	if err != nil {
		return fmt.Errorf("%w. Nothing was written; correct the file and run init again", err)
	}
	finder := detect.New(ctx, p.options.Workspace, p.options.Path)
	// A config in which an earlier run found nothing to name holds nothing of the person's.
	if existing == nil || existing.Text == newConfig {
		p.finder = finder
		return p.writeChoice()
	}
	p.Config = existing
	p.CommandNotes = adviceOnExisting(existing, finder.Choose().Picked, p.options.Path)
	return nil
}

// writeChoice plans the config with the commands that are picked now, in place of any earlier pick.
func (p *Plan) writeChoice() error {
	choice := p.finder.Choose()
	text := newConfig
	for _, name := range detect.Names() {
		text += entry(name, choice.Picked)
	}
	var err error
	p.Config, err = config.Parse(config.Path, []byte(text))
	if err != nil {
		return fmt.Errorf("the commands that were found do not make a config: %w. Write one by hand, and run init again", err)
	}
	p.CommandNotes = slices.Concat(p.finder.Notes(), passedOver(choice), adviceOnTest(p.Config))
	path := filepath.Join(p.options.Workspace, config.Path)
	p.Changes = slices.DeleteFunc(p.Changes, func(c Change) bool { return c.Path == path })
	return p.edit(path, "name the checks", func(current string) (string, error) {
		if current != "" && strings.ReplaceAll(current, "\r\n", "\n") != newConfig {
			return "", errors.New("it has changed since init read it")
		}
		return text, nil
	})
}

// passedOver says, once for each reason, which commands could not be taken.
func passedOver(choice detect.Choice) (notes []string) {
	var obstacles []string
	commands := map[string][]string{}
	unchecked := false
	for _, c := range choice.PassedOver {
		if commands[c.Obstacle] == nil {
			obstacles = append(obstacles, c.Obstacle)
		}
		commands[c.Obstacle] = append(commands[c.Obstacle], c.String())
		unchecked = unchecked || !slices.ContainsFunc(choice.Picked, func(other detect.Candidate) bool { return other.Name == c.Name && other.Dir == c.Dir })
	}
	for _, obstacle := range obstacles[:min(len(obstacles), maxPassedOver)] {
		named := commands[obstacle]
		if len(named) > 3 {
			named = append(named[:2:2], fmt.Sprintf("%d more", len(named)-2))
		}
		notes = append(notes, fmt.Sprintf("Passed over %s, since %s.", strings.Join(named, ", "), strings.TrimSuffix(obstacle, ".")))
	}
	if unchecked {
		notes = append(notes, "Once such a command can run, init shows how to add it.")
	}
	return notes
}

func adviceOnTest(cfg *config.Config) []string {
	if _, ok := cfg.Commands[detect.Test]; ok {
		return nil
	}
	return []string{fmt.Sprintf(`No test command that can run was found. Add one to %s, such as "test: [make, test]" under commands, and run "lockstep trust".`, config.Path)}
}

// adviceOnExisting says what a config lacks, and which of its programs are missing.
func adviceOnExisting(cfg *config.Config, picked []detect.Candidate, path string) (notes []string) {
	lacking := ""
	for _, name := range detect.Names() {
		own, named := cfg.Commands[name]
		// A command of the person's own may serve any folder, so only one that init would write can be told to leave some out.
		var found []detect.Candidate
		matched := 0
		for _, c := range picked {
			if c.Name != name {
				continue
			}
			found = append(found, c)
			if slices.ContainsFunc(own.Parts(), func(part config.Command) bool { return part.Dir == c.Dir && slices.Equal(part.Argv, c.Argv) }) {
				matched++
			}
		}
		if !named || matched == len(own.Parts()) && matched < len(found) {
			lacking += entry(name, found)
		}
	}
	if lacking != "" {
		notes = append(notes, fmt.Sprintf("%s is left as it is. To check more, put this under commands, and run \"lockstep trust\":\n%s",
			config.Path, strings.TrimSuffix(lacking, "\n")))
	} else {
		notes = adviceOnTest(cfg)
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Commands)) {
		for _, c := range cfg.Commands[name].Parts() {
			program := c.Argv[0]
			note := fmt.Sprintf("%q is not on the PATH, so the checks that use it cannot run until it is installed.", program)
			if c.Env["PATH"] == "" && filepath.Base(program) == program && place.OnPath(program, path, "") == "" && !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	return notes
}

// entry writes the commands of one name as lines of a config.
func entry(name string, picked []detect.Candidate) string {
	parts := slices.DeleteFunc(slices.Clone(picked), func(c detect.Candidate) bool { return c.Name != name })
	switch {
	case len(parts) == 0:
		return ""
	case len(parts) == 1 && parts[0].Dir == "" && len(parts[0].Env) == 0:
		return fmt.Sprintf("  %s: %s\n", name, yamlList(parts[0].Argv))
	case len(parts) == 1:
		return fmt.Sprintf("  %s: %s\n", name, yamlCommand(parts[0].Command))
	}
	text := "  " + name + ":\n"
	for _, part := range parts {
		text += "    - " + yamlCommand(part.Command) + "\n"
	}
	return text
}

func yamlCommand(c config.Command) string {
	text := "{run: " + yamlList(c.Argv)
	if c.Dir != "" {
		text += ", dir: " + yamlWord(c.Dir)
	}
	var env []string
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		env = append(env, name+": "+settings.Encode(c.Env[name]))
	}
	if len(env) > 0 {
		text += ", env: {" + strings.Join(env, ", ") + "}"
	}
	return text + "}"
}

func yamlList(words []string) string {
	written := make([]string, len(words))
	for i, word := range words {
		written[i] = yamlWord(word)
	}
	return "[" + strings.Join(written, ", ") + "]"
}

func yamlWord(word string) string {
	if isPlain(word, "._/-") && word != "-" {
		return word
	}
	return settings.Encode(word)
}

// isPlain reports whether a word is made of ASCII letters, digits and the given marks.
func isPlain(word, marks string) bool {
	return word != "" && strings.Trim(word, marks+"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}

func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + settings.LineEnd(text)
}

// ignore adds a name to the .gitignore of its own folder, which spares the project's file.
func (p *Plan) ignore(folder, name, summary string) error {
	return p.edit(filepath.Join(folder, ".gitignore"), summary, func(text string) (string, error) {
		for line := range strings.Lines(text) {
			if strings.Trim(line, "/ \r\n") == strings.Trim(name, "/") {
				return text, nil
			}
		}
		return endLine(text) + "/" + name + settings.LineEnd(text), nil
	})
}
