package workflows

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/loop"
	"github.com/lockstep/lockstep/workflows/xmldoc"
	"github.com/lockstep/lockstep/workflows/yamlform"
)

const agentsFolder = "agents"

var (
	stringLiteral = regexp.MustCompile(`^=?\s*"([^"\\]*)"$`)
	providerKey   = regexp.MustCompile(`(?m)^\s*"?provider"?\s*:`)
)

// agentTask is an ls:connector of the type agent:run.
type agentTask struct {
	*xmldoc.Element
	id string // the id of the task that holds the connector
	// spec is the id of the agent spec that the task names, or "" if an expression computes it.
	spec string
	args []string // the names of its arguments
}

// agentTasks yields the agent:run tasks of a model.
func agentTasks(root *xmldoc.Element) iter.Seq[agentTask] {
	return func(yield func(agentTask) bool) {
		for element := range root.Descendants() {
			connector := element.First(element.Space, "extensionElements").First(extension.Namespace, "connector")
			if connector == nil || connector.Attr("type") != agent.Run {
				continue
			}
			task := agentTask{Element: connector, id: element.Attr("id")}
			for _, arg := range connector.All(extension.Namespace, "arg") {
				task.args = append(task.args, arg.Attr("name"))
				if literal := stringLiteral.FindStringSubmatch(arg.Attr("value")); literal != nil && arg.Attr("name") == "spec" {
					task.spec = literal[1]
				}
			}
			if !yield(task) {
				return
			}
		}
	}
}

// specID returns the id of a file in a folder of agent specs, or "".
func specID(file string) string {
	if name := path.Base(file); yamlform.IsFile(name) && !strings.HasPrefix(name, ".") {
		return strings.TrimSuffix(name, path.Ext(name))
	}
	return ""
}

// isAgentSpec reports whether a file is an agent spec rather than a model.
func isAgentSpec(name, text string) bool {
	return yamlform.IsFile(name) && !yamlform.IsWorkflow(text) && providerKey.MatchString(text)
}

// pinAgents adds the agent specs that a model names to the bundle. If an expression selects the
// spec, or no spec has the name, it adds every spec in the model's agents folder.
func (p *pinner) pinAgents(m mount, file string, root *xmldoc.Element) error {
	folder := path.Join(path.Dir(file), agentsFolder)
	for task := range agentTasks(root) {
		entries, _ := fs.ReadDir(m.folder, m.diskPath(folder))
		if i := slices.IndexFunc(entries, func(entry fs.DirEntry) bool { return task.spec != "" && specID(entry.Name()) == task.spec }); i >= 0 {
			entries = entries[i : i+1]
		}
		for _, entry := range entries {
			if entry.IsDir() || specID(entry.Name()) == "" {
				continue
			}
			text, err := readText(m.folder, m.diskPath(path.Join(folder, entry.Name())))
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if err != nil {
				return err
			}
			name := agentsFolder + "/" + entry.Name()
			if other, taken := p.Files[name]; taken && other != text {
				return fileProblem(file, task.Line, extension.CodeDuplicateID, fmt.Sprintf(
					"Its %s differs from another that %s uses, and a session knows each by its id alone. Rename one.", name, p.Main))
			}
			p.Files[name] = text
			if err := p.checkLimits(); err != nil {
				return err
			}
		}
	}
	return nil
}

// attachAgents loads the agent specs of a workflow that has agent:run tasks, and wraps its machine
// in the one that runs their loops. It returns the problems that it adds to the workflow.
func (w *Workflow) attachAgents() Problems {
	if !slices.ContainsFunc(w.Connectors, func(c *engine.Connector) bool { return c.Operation == agent.Run }) {
		return nil
	}
	var problems Problems
	files := slices.Sorted(maps.Keys(w.Bundle.Files))
	w.Agents = map[string]*agent.Spec{}
	for _, file := range files {
		if path.Dir(file) == agentsFolder && specID(file) != "" {
			spec, specProblems := yamlform.ReadAgent(file, w.Bundle.Files[file])
			w.Agents[specID(file)] = spec
			problems = append(problems, specProblems...)
		}
	}
	for _, file := range files {
		if IsModel(file) && path.Dir(file) != agentsFolder && strings.Contains(w.Bundle.Files[file], agent.Run) {
			problems = append(problems, w.checkAgentTasks(file)...)
		}
	}
	maps.DeleteFunc(w.Agents, func(_ string, spec *agent.Spec) bool { return spec == nil })
	w.Machine = &loop.Machine{Workflow: w.Machine, Specs: w.Agents}
	w.Problems = slices.Concat(w.Problems, problems)
	return problems
}

// checkAgentTasks returns the problems with the arguments of the agent:run tasks in one file.
func (w *Workflow) checkAgentTasks(file string) (problems Problems) {
	root, _ := w.Bundle.parse(file)
	if root == nil {
		return nil
	}
	for task := range agentTasks(root) {
		report := func(code, format string, args ...any) {
			problems = append(problems, engine.Problem{File: file, Line: task.Line, Element: task.id, Severity: engine.Error, Code: code, Message: fmt.Sprintf(format, args...)})
		}
		for _, arg := range task.args {
			if arg != "spec" && arg != "input" {
				report(extension.CodeExtension, "agent:run has no argument %q. It takes spec and input.", arg)
			}
		}
		_, known := w.Agents[task.spec]
		switch {
		case !slices.Contains(task.args, "spec"):
			report(extension.CodeExtension, "agent:run needs the argument spec: the name of a file in the folder agents, in double quotes.")
		case task.spec != "" && !known:
			report(extension.CodeMissingFile, "There is no agents/%s.yaml beside the model. Add the file.%s", task.spec, suggest.Hint(task.spec, slices.Sorted(maps.Keys(w.Agents))))
		case len(w.Agents) == 0:
			report(extension.CodeMissingFile, "There is no spec in a folder agents beside the model. Add one.")
		}
	}
	w.Bundle.Locate(problems)
	return problems
}
