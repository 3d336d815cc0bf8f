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
	"github.com/lockstep/lockstep/internal/fspath"
)

const newConfig = `# What Lockstep may run for a workflow's checks. After an edit, run "lockstep trust".
# A command is a list of words, or {run: [...], timeout: 5m, dir: web, env: {CI: "1"}}.
version: 1
commands:
`

// maxSkippedNotes limits the notes about commands that could not be used.
const maxSkippedNotes = 8

// planConfig plans a new config, or only adds notes if the workspace has one.
func (p *Plan) planConfig(ctx context.Context) error {
	existing, err := workspace.Inspect(p.options.Workspace)
	if err != nil {
		return fmt.Errorf("%w. Nothing was written; correct the file and run init again", err)
	}
	finder := detect.New(ctx, p.options.Workspace, p.options.Path)
	// A config without commands, as an earlier init wrote it, holds nothing of the user's and may be replaced.
	if existing == nil || existing.Text == newConfig {
		p.finder = finder
		return p.planChosenCommands()
	}
	p.Config = existing
	p.CommandNotes = existingConfigNotes(existing, finder.Choose().Picked, p.options.Path)
	return nil
}

// planChosenCommands plans a config with the commands that the finder now picks. It replaces any config planned
// earlier.
func (p *Plan) planChosenCommands() error {
	choice := p.finder.Choose()
	text := newConfig
	for _, name := range detect.Names() {
		text += configEntry(name, choice.Picked)
	}
	var err error
	p.Config, err = config.Parse(config.Path, []byte(text))
	if err != nil {
		return fmt.Errorf("the commands that were found do not make a config: %w. Write one yourself, and run init again", err)
	}
	p.CommandNotes = slices.Concat(p.finder.Notes(), skippedNotes(choice), missingTestNotes(p.Config))
	path := filepath.Join(p.options.Workspace, config.Path)
	p.Changes = slices.DeleteFunc(p.Changes, func(c Change) bool { return c.Path == path })
	return p.edit(path, "name the checks", func(current string) (string, error) {
		if current != "" && strings.ReplaceAll(current, "\r\n", "\n") != newConfig {
			return "", errors.New("it has changed since init read it")
		}
		return text, nil
	})
}

// skippedNotes returns one note for each reason why commands could not be used.
func skippedNotes(choice detect.Choice) (notes []string) {
	var obstacles []string
	commands := map[string][]string{}
	leavesCheckWithoutCommand := false
	for _, c := range choice.Skipped {
		if commands[c.Obstacle] == nil {
			obstacles = append(obstacles, c.Obstacle)
		}
		commands[c.Obstacle] = append(commands[c.Obstacle], c.String())
		leavesCheckWithoutCommand = leavesCheckWithoutCommand || !slices.ContainsFunc(choice.Picked, func(other detect.Candidate) bool { return other.Name == c.Name && other.Dir == c.Dir })
	}
	for _, obstacle := range obstacles[:min(len(obstacles), maxSkippedNotes)] {
		names := commands[obstacle]
		if len(names) > 3 {
			names = append(names[:2:2], fmt.Sprintf("%d more", len(names)-2))
		}
		notes = append(notes, fmt.Sprintf("Skipped %s, because %s.", strings.Join(names, ", "), strings.TrimSuffix(obstacle, ".")))
	}
	if leavesCheckWithoutCommand {
		notes = append(notes, "Once such a command can run, init shows how to add it.")
	}
	return notes
}

func missingTestNotes(cfg *config.Config) []string {
	if _, ok := cfg.Commands[detect.Test]; ok {
		return nil
	}
	return []string{fmt.Sprintf(`No test command that can run was found. Add one to %s, such as "test: [make, test]" under commands, and run "lockstep trust".`, config.Path)}
}

// existingConfigNotes returns notes on the commands that a config lacks, and on its programs that are not
// installed.
func existingConfigNotes(cfg *config.Config, picked []detect.Candidate, path string) (notes []string) {
	missing := ""
	for _, name := range detect.Names() {
		existing, isConfigured := cfg.Commands[name]
		// A command that the user wrote may cover any folder. Only if init would have written each of its parts is it
		// certain that it leaves some folders out.
		var found []detect.Candidate
		matched := 0
		for _, c := range picked {
			if c.Name != name {
				continue
			}
			found = append(found, c)
			if slices.ContainsFunc(existing.Parts(), func(part config.Command) bool { return part.Dir == c.Dir && slices.Equal(part.Argv, c.Argv) }) {
				matched++
			}
		}
		if !isConfigured || matched == len(existing.Parts()) && matched < len(found) {
			missing += configEntry(name, found)
		}
	}
	if missing != "" {
		notes = append(notes, fmt.Sprintf("%s is left as it is. To check more, put this under commands, and run \"lockstep trust\":\n%s",
			config.Path, strings.TrimSuffix(missing, "\n")))
	} else {
		notes = missingTestNotes(cfg)
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Commands)) {
		for _, c := range cfg.Commands[name].Parts() {
			program := c.Argv[0]
			note := fmt.Sprintf("%q is not on the PATH, so the checks that use it cannot run until it is installed.", program)
			if c.Env["PATH"] == "" && filepath.Base(program) == program && fspath.LookPath(program, path, "") == "" && !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	return notes
}

// configEntry returns the lines of a config for the commands of one check.
func configEntry(name string, picked []detect.Candidate) string {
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

// isPlain reports whether a word consists only of ASCII letters, digits and the given punctuation.
func isPlain(word, punctuation string) bool {
	return word != "" && strings.Trim(word, punctuation+"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}

func withFinalNewline(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + settings.LineEnd(text)
}
