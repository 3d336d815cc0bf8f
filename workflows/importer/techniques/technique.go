package techniques

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/importer/source"
	"github.com/lockstep/lockstep/workflows/section"
)

// Technique is what a technique's Markdown declares, with what it inherits.
type Technique struct {
	ID      string
	Inputs  []string
	Outputs []Output
	// Mentions are the names that it has in braces.
	Mentions []string
	// MaySet are names that it tells the agent to set without declaring them.
	MaySet []string
	// Delegated are the outputs of the techniques that its protocol links to.
	Delegated []string
}

// Output is a declared output. An inherited one is optional, since it belongs to a group as a whole.
type Output struct {
	Name     string
	Optional bool
}

var (
	mention    = regexp.MustCompile(`\{([A-Za-z_]\w*)[\w.]*\}`)
	setting    = regexp.MustCompile("(?i)\\b(?:sets?|populates?|records?|emits?|captures?|increments?|clears?|resets?)\\s+(?:the\\s+)?[`{]+(\\w+)[`}]")
	mayBeUnset = regexp.MustCompile(`(?i)\b(optional|unset|null|absent|omitted|empty (when|if))\b`)
)

// Technique copies the technique that a step of an activity names, or returns nil if there is none.
func (l *Library) Technique(ref, folder, activity string) *Technique {
	file := l.findTechnique(ref, folder, activity)
	if file == "" {
		return nil
	}
	t := &Technique{ID: l.copy(file)}
	for _, from := range append([]string{file}, l.contracts(file)...) {
		text := l.original(from)
		for _, input := range declaredVariables(text, "Inputs") {
			t.Inputs = append(t.Inputs, input.Name)
		}
		for _, output := range declaredVariables(text, "Outputs") {
			if !slices.ContainsFunc(t.Outputs, func(o Output) bool { return o.Name == output.Name }) {
				t.Outputs = append(t.Outputs, Output{output.Name, output.Optional || from != file})
			}
		}
		for _, match := range mention.FindAllStringSubmatch(text, -1) {
			t.Mentions = append(t.Mentions, match[1])
		}
	}
	text := l.original(file)
	for _, match := range setting.FindAllStringSubmatch(text, -1) {
		t.MaySet = append(t.MaySet, match[1])
	}
	steps, _ := section.Find(text, "Protocol")
	for _, match := range reference.FindAllStringSubmatch(steps.Body, -1) {
		// A link to a section only cites a rule, whereas a link to a whole technique applies it.
		if linked := path.Join(path.Dir(file), match[2]); path.Base(linked) != contractFile && l.isTechniqueOrResource(linked) {
			for _, output := range declaredVariables(l.original(linked), "Outputs") {
				t.Delegated = append(t.Delegated, output.Name)
			}
		}
	}
	return t
}

// declaredVariables returns the headings under "## Inputs" or "## Outputs".
func declaredVariables(text, title string) (entries []Output) {
	inside := false
	for _, s := range section.All(text) {
		if s.Level <= 2 {
			inside = strings.EqualFold(strings.TrimSuffix(s.Title, "s"), strings.TrimSuffix(title, "s"))
		} else if name := strings.Trim(s.Title, "`{}"); inside && s.Level == 3 && source.IsPath(name) {
			description, _, _ := strings.Cut(s.Body, "\n#")
			entries = append(entries, Output{source.Root(name), mayBeUnset.MatchString(description)})
		}
	}
	return entries
}
