package engines

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/lockstep/lockstep/internal/textio"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/diagram"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/scenario"
)

// upload is a file as it lay on the disk.
type upload struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// opened is a file as UTF-8. Its role is "model", "text", "export" or "key".
type opened struct {
	Name string `json:"name"`
	Text string `json:"text"`
	Role string `json:"role"`
}

var declaredEncoding = regexp.MustCompile(`^(<\?xml[^>]*encoding\s*=\s*["'])[^"']*`)

// open decodes a file, and refuses one that is broken past editing. A YAML workflow becomes BPMN.
func open(file upload) (opened, error) {
	text, err := file.text()
	if err != nil {
		return opened{}, err
	}
	switch extension := strings.ToLower(path.Ext(file.Name)); {
	case strings.HasPrefix(strings.TrimSpace(text), "-----BEGIN"):
		if _, err := trace.ReadPublicKeys([]byte(text)); err != nil {
			return opened{}, fmt.Errorf("Cannot use %s: %w.", file.Name, err)
		}
		return opened{file.Name, text, "key"}, nil
	case extension == ".json":
		if _, err := trace.ParseExport([]byte(text)); err != nil {
			return opened{}, fmt.Errorf("Cannot replay %s: %w.", file.Name, err)
		}
		return opened{file.Name, text, "export"}, nil
	case extension == ".md", strings.HasSuffix(file.Name, scenario.Suffix), isYAML(file.Name) &&
		!workflows.HoldsModel(fstest.MapFS{"file.yaml": {Data: file.Data}}, "file.yaml"):
		return opened{file.Name, text, "text"}, nil
	case isYAML(file.Name):
		drawn, err := draw(project{map[string]string{file.Name: text}, file.Name})
		return opened{asBPMN(file.Name), drawn.XML, "model"}, err
	case extension != ".xml" && !workflows.IsModel(file.Name) && !workflows.IsDecisionModel(file.Name) && !strings.HasPrefix(text, "<"):
		return opened{}, fmt.Errorf("%s is not a model or an export. Open a .bpmn, .cmmn, .dmn or .yaml file, or what `lockstep export` wrote.", file.Name)
	}
	drawn, err := draw(project{map[string]string{file.Name: text}, file.Name})
	name := file.Name
	// Only by its name is a file found as a model.
	if workflows.IsDecisionModel(name) != (drawn.Notation == diagram.Decision) || !workflows.IsDecisionModel(name) && !workflows.IsModel(name) {
		name = strings.TrimSuffix(name, path.Ext(name)) + "." + string(drawn.Notation)
	}
	return opened{name, declaredEncoding.ReplaceAllString(text, "${1}UTF-8"), "model"}, err
}

// text decodes the file as the commands do. Only an export may be larger than a model.
func (u upload) text() (string, error) {
	if strings.EqualFold(path.Ext(u.Name), ".json") {
		text, err := textio.Decode(u.Data)
		if err != nil {
			return "", fmt.Errorf("Cannot read %s: %w.", u.Name, err)
		}
		return string(text), nil
	}
	bundle, err := workflows.ReadBundle(fstest.MapFS{u.Name: {Data: u.Data}}, u.Name)
	return bundle.Files[bundle.Main], err
}

func isYAML(name string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(path.Ext(name)))
}

func asBPMN(name string) string { return strings.TrimSuffix(name, path.Ext(name)) + ".bpmn" }

type drawing struct {
	Notation diagram.Notation `json:"notation"`
	XML      string           `json:"xml"`
}

func draw(p project) (drawing, error) {
	notation, xml, err := diagram.Editable(p.Main, p.Files[p.Main])
	return drawing{notation, xml}, err
}

// tested is a scenario file's report, with each scenario's rows as the record would hold them.
type tested struct {
	*scenario.Report
	Rows []string `json:"rows"`
}

// test runs the scenario file that is the project's Main.
func test(p project) (tested, error) {
	file, err := scenario.Parse(p.Main, []byte(p.Files[p.Main]))
	if err != nil {
		return tested{}, err
	}
	model := path.Join(path.Dir(p.Main), file.Model)
	names := []string{model, asBPMN(model), path.Base(model), asBPMN(path.Base(model))}
	i := slices.IndexFunc(names, func(name string) bool { _, ok := p.Files[name]; return ok })
	if i < 0 {
		return tested{}, fmt.Errorf("The scenarios run %s, which is not open. Open it too.", file.Model)
	}
	bundle, err := project{p.Files, names[i]}.bundle()
	if err != nil {
		return tested{}, err
	}
	outcome := tested{}
	outcome.Report, err = file.Run(bundle)
	if err != nil {
		return tested{}, err
	}
	for _, result := range outcome.Results {
		outcome.Rows = append(outcome.Rows, record(result.Turns))
	}
	return outcome, nil
}

func record(turns []scenario.Turn) string {
	var head trace.Head
	var lines bytes.Buffer
	for _, turn := range turns {
		for _, row := range append([]engine.Row{turn.Event.Row()}, turn.Rows...) {
			lines.Write(append(head.Append(row, turn.Event.Time).AppendJSON(nil), '\n'))
		}
	}
	return lines.String()
}
