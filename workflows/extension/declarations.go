package extension

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// Workflow reads the declarations of a process or a case, and starts a new [Usage]. Activities that
// are read afterwards add their variables to the returned definition.
func (r *Reader) Workflow(element *xmldoc.Element) *engine.Definition {
	id := element.Attr("id")
	r.owners = map[string]string{}
	r.Usage = Usage{}
	definition := &engine.Definition{
		ID:          id,
		Title:       cmp.Or(OneLine(element.Attr("name")), id),
		Description: Dedent(documentation(element)),
		Owners:      r.owners,
	}
	seen := map[string]bool{}
	for _, ext := range r.Extensions(element, "workflow", "rule", "input") {
		switch ext.Name {
		case "workflow":
			r.checkUnique(seen, ext, id, "")
			definition.Version = ext.Attr("version")
			definition.Strict = r.boolAttr(ext, id, "strict", false)
		case "rule":
			definition.Rules = append(definition.Rules, Dedent(ext.Text()))
		case "input":
			input := r.readVariable(ext, id, false)
			input.Default = r.Expression(ext, id, ext.Attr("default"))
			r.checkUnique(seen, ext, id, input.Name)
			definition.Inputs = append(definition.Inputs, input)
			r.Usage.declared = append(r.Usage.declared, input)
		}
	}
	return definition
}

// documentation returns the text of an element's documentation children.
func documentation(element *xmldoc.Element) string {
	var texts []string
	for _, doc := range element.All(element.Space, "documentation") {
		texts = append(texts, Dedent(doc.Text()))
	}
	return strings.Join(texts, "\n\n")
}

// readVariable reads ls:input or ls:output. required is the default of its attribute of that name.
func (r *Reader) readVariable(ext *xmldoc.Element, id string, required bool) engine.Variable {
	variable := engine.Variable{
		Name:        r.requiredAttr(ext, id, "name"),
		Type:        r.enumAttr(ext, id, "type", "", "string", "number", "boolean", "list", "context"),
		Required:    r.boolAttr(ext, id, "required", required),
		Description: Dedent(ext.Text()),
	}
	for value := range strings.SplitSeq(ext.Attr("values"), ",") {
		value = strings.TrimSpace(value)
		if value != "" {
			variable.Values = append(variable.Values, value)
		}
	}
	return variable
}

// newActivity reads what activities and checkpoints have in common: the name and the instructions.
func (r *Reader) newActivity(element *xmldoc.Element, id string) *engine.Activity {
	return &engine.Activity{
		ID:           id,
		Name:         cmp.Or(OneLine(element.Attr("name")), id),
		Instructions: r.Template(element, id, documentation(element)),
	}
}

// Activity reads a task that the agent carries out.
func (r *Reader) Activity(element *xmldoc.Element, id string) *engine.Activity {
	activity := r.newActivity(element, id)
	seen := map[string]bool{}
	var prove *xmldoc.Element
	for _, ext := range r.Extensions(element, "rule", "step", "output", "check", "prove", "scope", "resource") {
		switch ext.Name {
		case "rule":
			activity.Rules = append(activity.Rules, Dedent(ext.Text()))
		case "step":
			step := r.readStep(ext, id)
			r.checkUnique(seen, ext, id, step.ID)
			activity.Steps = append(activity.Steps, step)
		case "output":
			output := r.readVariable(ext, id, true)
			r.checkUnique(seen, ext, id, output.Name)
			r.declareTyped(output, id)
			activity.Outputs = append(activity.Outputs, output)
		case "check":
			check := r.readCheck(ext, id)
			r.checkUnique(seen, ext, id, check.Name)
			activity.Checks = append(activity.Checks, check)
		case "prove":
			r.checkUnique(seen, ext, id, "")
			prove = ext
		case "scope":
			r.checkUnique(seen, ext, id, "")
			activity.Scope = r.readScope(ext, id)
		case "resource":
			resource := r.requiredAttr(ext, id, "id")
			r.checkFileExists(ext, id, "resources", resource, r.files.Resource, r.files.SuggestResources)
			activity.Resources = append(activity.Resources, resource)
		}
	}
	if prove != nil {
		r.readClaim(prove, activity)
	}
	for _, check := range activity.Checks {
		if seen["output "+check.Result] {
			r.Errorf(element, id, CodeExtension, "%q is both an output and a check's result, so the agent could overwrite the verdict. Rename one.", check.Result)
		}
	}
	return activity
}

// readStep reads ls:step, and checks that its technique exists.
func (r *Reader) readStep(ext *xmldoc.Element, id string) engine.StepDefinition {
	step := engine.StepDefinition{
		ID:        r.requiredAttr(ext, id, "id"),
		Text:      r.Template(ext, id, ext.Text()),
		Technique: ext.Attr("technique"),
		When:      r.readCondition(ext, id, ext.Attr("when")),
	}
	r.checkFileExists(ext, id, "techniques", step.Technique, r.files.Technique, r.files.SuggestTechniques)
	return step
}

// checkFileExists reports a problem if a technique or a resource, or the section of it that name
// selects, does not exist.
func (r *Reader) checkFileExists(ext *xmldoc.Element, id, folder, name string, find func(string) (string, bool), similar func(string) []string) {
	file, anchor, _ := strings.Cut(name, "#")
	if _, found := find(name); found || name == "" {
		return
	}
	if _, found := find(file); found {
		r.Errorf(ext, id, CodeMissingFile, "%s/%s.md has no section %q.%s", folder, file, anchor, suggest.Hint(name, similar(name)))
	} else {
		r.Errorf(ext, id, CodeMissingFile, "There is no %s/%s.md beside the model. Add the file, or remove the reference.%s",
			folder, file, suggest.Hint(file, similar(file)))
	}
}

// readCheck reads ls:check, and declares its result variable.
func (r *Reader) readCheck(ext *xmldoc.Element, id string) engine.Check {
	check := engine.Check{
		Name:       r.requiredAttr(ext, id, "name"),
		ExpectFail: r.enumAttr(ext, id, "expect", "pass", "fail") == "fail",
		Result:     ext.Attr("result"),
		Optional:   r.boolAttr(ext, id, "optional", false),
	}
	check.Match, _ = ext.Lookup("match")
	if _, err := regexp.Compile(check.Match); err != nil {
		r.Errorf(ext, id, CodeExtension, "match on ls:check is not a regular expression: %v.", err)
	}
	if strings.Contains(check.Name, " ") {
		r.Warnf(ext, id, CodeExtension, "%.60q looks like a command line, which a check never runs. Write a name, such as test, and give it that command under commands in .lockstep/config.yaml.", check.Name)
	}
	r.declareTyped(engine.Variable{Name: check.Result, Type: "boolean"}, id)
	return check
}

// readScope reads ls:scope, and validates its globs.
func (r *Reader) readScope(ext *xmldoc.Element, id string) *engine.Scope {
	allow, limited := ext.Lookup("allow")
	scope := &engine.Scope{Limited: limited, Allow: strings.Fields(allow), Deny: strings.Fields(ext.Attr("deny"))}
	for _, glob := range slices.Concat(scope.Allow, scope.Deny) {
		if problem := globProblem(glob); problem != "" {
			r.Errorf(ext, id, CodeExtension, "%q on ls:scope %s.", glob, problem)
		}
	}
	return scope
}

// globProblem returns what is wrong with a glob, or "". It catches globs that would stop a session
// at the end of the activity, and globs that would silently match nothing.
func globProblem(glob string) string {
	path := strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/")
	switch {
	case !doublestar.ValidatePattern(glob):
		return "is not a glob. Close its brackets and braces"
	case path == "" || path == "." || slices.Contains(strings.Split(path, "/"), ".."):
		return "names nothing inside the workspace. Write ** for all of it"
	case path[0] == '!':
		return "starts with !. List exceptions under deny"
	case strings.Contains(regexp.MustCompile(`\\.|\{.*\}|\[.*\]`).ReplaceAllString(path, ""), ","):
		return `holds a comma. Put spaces between globs, or write \, for a comma in a name`
	}
	return ""
}

// Checkpoint reads a user task or a human task. Without options it has one, "done".
func (r *Reader) Checkpoint(element *xmldoc.Element, id string) *engine.Activity {
	activity := r.newActivity(element, id)
	activity.Checkpoint = &engine.Checkpoint{Assurance: engine.Relayed}
	seen := map[string]bool{}
	at := element
	for _, ext := range r.Extensions(element, "checkpoint") {
		r.checkUnique(seen, ext, id, "")
		at = ext
		activity.Checkpoint = r.readCheckpoint(ext, id)
	}
	if len(activity.Checkpoint.Options) == 0 {
		activity.Checkpoint.Options = []engine.OptionDefinition{{ID: "done", Label: engine.Template{{Text: "Done"}}}}
	}
	r.checkAutoAdvance(at, id, activity.Checkpoint)
	return activity
}

// readCheckpoint reads ls:checkpoint with its options, and declares the variables that an answer
// sets.
func (r *Reader) readCheckpoint(ext *xmldoc.Element, id string) *engine.Checkpoint {
	checkpoint := &engine.Checkpoint{
		Variable: ext.Attr("variable"),
		Comment:  ext.Attr("comment"),
		When:     r.readCondition(ext, id, ext.Attr("when")),
		Approver: ext.Attr("approver"),
		Default:  ext.Attr("default"),
		Assurance: engine.Assurance(r.enumAttr(ext, id, "assurance",
			string(engine.Relayed), string(engine.Elicited), string(engine.Identified))),
	}
	if checkpoint.Approver != "" && checkpoint.Assurance != engine.Identified {
		if ext.Attr("assurance") != "" {
			r.Errorf(ext, id, CodeExtension, `Only a signature shows who answered. With an approver, use assurance="identified".`)
		}
		checkpoint.Assurance = engine.Identified
	}
	if text := ext.Attr("autoAdvanceMs"); text != "" {
		// 40 bits of milliseconds are 17 years, and cannot overflow a duration.
		ms, err := strconv.ParseInt(text, 10, 40)
		if err != nil || ms <= 0 {
			r.Errorf(ext, id, CodeExtension, "autoAdvanceMs=%q is not a positive whole number of milliseconds.", text)
		}
		checkpoint.AutoAdvanceMs = ms
	}
	r.Declare(checkpoint.Comment, id)
	answer := engine.Variable{Name: checkpoint.Variable, Type: "string"}
	seen := map[string]bool{}
	for _, child := range r.extensionChildren(ext, id, "ls:checkpoint", []string{"option"}) {
		option := r.readOption(child, id)
		r.checkUnique(seen, child, id, option.ID)
		checkpoint.Options = append(checkpoint.Options, option)
		answer.Values = append(answer.Values, option.ID)
	}
	r.declareTyped(answer, id)
	return checkpoint
}

// readOption reads ls:option with its assignments.
func (r *Reader) readOption(ext *xmldoc.Element, id string) engine.OptionDefinition {
	option := engine.OptionDefinition{ID: r.requiredAttr(ext, id, "id")}
	option.Label = r.Template(ext, id, cmp.Or(ext.Attr("label"), option.ID))
	if ext.Attr("waives") != "" {
		option.Waives = r.enumAttr(ext, id, "waives", engine.NoFailingTest)
	}
	for _, set := range r.extensionChildren(ext, id, "ls:option", []string{"set"}) {
		name := r.requiredAttr(set, id, "name")
		r.Declare(name, id)
		option.Sets = append(option.Sets, engine.Assignment{Name: name, Value: r.Expression(set, id, r.requiredAttr(set, id, "value"))})
	}
	return option
}

// checkAutoAdvance validates a checkpoint's default option and autoAdvanceMs.
func (r *Reader) checkAutoAdvance(at *xmldoc.Element, id string, checkpoint *engine.Checkpoint) {
	var options []string
	for _, option := range checkpoint.Options {
		options = append(options, option.ID)
	}
	switch {
	case checkpoint.Default != "" && !slices.Contains(options, checkpoint.Default):
		r.Errorf(at, id, CodeDangling, "The default %q is not an option.%s", checkpoint.Default, suggest.Hint(checkpoint.Default, options))
	case checkpoint.AutoAdvanceMs > 0 && checkpoint.Default == "":
		r.Errorf(at, id, CodeExtension, "autoAdvanceMs needs a default: the option that the timer picks.")
	case checkpoint.AutoAdvanceMs > 0 && checkpoint.Assurance != engine.Relayed:
		r.Errorf(at, id, CodeExtension, "Only a relayed checkpoint may advance by itself. Remove autoAdvanceMs, or lower the assurance.")
	}
}
