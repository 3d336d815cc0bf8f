package wasmapi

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
	"github.com/lockstep/lockstep/workflows/scenario"
)

// upload is a file's bytes, in whatever encoding it was saved.
type upload struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// openedFile is a file decoded to UTF-8. Its role is "model", "text", "export" or "key".
type openedFile struct {
	Name string `json:"name"`
	Text string `json:"text"`
	Role string `json:"role"`
}

var declaredEncoding = regexp.MustCompile(`^(<\?xml[^>]*encoding\s*=\s*["'])[^"']*`)

// textExtensions are those of the files that the modeller expects to hold text.
var textExtensions = []string{".bpmn", ".cmmn", ".dmn", ".xml", ".yaml", ".yml", ".md", ".json", ".pem", ".pub"}

// openFile decodes a file and works out its role. It refuses one that is too broken to edit. A YAML workflow is converted to
// BPMN.
func openFile(file upload) (openedFile, error) {
	extension := strings.ToLower(path.Ext(file.Name))
	text, err := file.text()
	if err != nil && !slices.Contains(textExtensions, extension) {
		// Advice on encodings would not help with a picture or an archive.
		return openedFile{}, notAModel(file.Name)
	}
	if err != nil {
		return openedFile{}, err
	}
	switch {
	case strings.HasPrefix(strings.TrimSpace(text), "-----BEGIN"):
		if _, err := trace.ParsePublicKeys([]byte(text)); err != nil {
			return openedFile{}, fmt.Errorf("Cannot use %s: %w.", file.Name, err)
		}
		return openedFile{Name: file.Name, Text: text, Role: "key"}, nil
	case extension == ".json":
		if _, err := trace.ParseExport([]byte(text)); err != nil {
			return openedFile{}, fmt.Errorf("Cannot replay %s: %w.", file.Name, err)
		}
		return openedFile{Name: file.Name, Text: text, Role: "export"}, nil
	case extension == ".md", strings.HasSuffix(file.Name, scenario.Suffix), isYAML(file.Name) && !file.holdsYAMLWorkflow():
		return openedFile{Name: file.Name, Text: text, Role: "text"}, nil
	case isYAML(file.Name):
		drawn, err := draw(project{map[string]string{file.Name: text}, file.Name})
		return openedFile{Name: asBPMN(file.Name), Text: drawn.XML, Role: "model"}, err
	case extension != ".xml" && !workflows.IsModel(file.Name) && !workflows.IsDecisionModel(file.Name) && !strings.HasPrefix(text, "<"):
		return openedFile{}, notAModel(file.Name)
	}
	drawn, err := draw(project{map[string]string{file.Name: text}, file.Name})
	name := file.Name
	// Models are found by their file extension, so give the file the one that fits its content.
	if workflows.IsDecisionModel(name) != (drawn.Notation == diagram.Decision) || !workflows.IsDecisionModel(name) && !workflows.IsModel(name) {
		name = strings.TrimSuffix(name, path.Ext(name)) + "." + string(drawn.Notation)
	}
	return openedFile{Name: name, Text: declaredEncoding.ReplaceAllString(text, "${1}UTF-8"), Role: "model"}, err
}

func notAModel(name string) error {
	return fmt.Errorf("%s is not a model or an export. Open a .bpmn, .cmmn, .dmn or .yaml file, or what `lockstep export` wrote.", name)
}

func (u upload) holdsYAMLWorkflow() bool {
	return workflows.HoldsModel(fstest.MapFS{"file.yaml": {Data: u.Data}}, "file.yaml")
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

// testResult is a scenario file's report, with each scenario's rows as the record would hold them.
type testResult struct {
	*scenario.Report
	Rows []string `json:"rows"`
}

// runScenarios runs the scenario file that is the project's Main.
func runScenarios(p project) (testResult, error) {
	file, err := scenario.Parse(p.Main, []byte(p.Files[p.Main]))
	if err != nil {
		return testResult{}, err
	}
	model := path.Join(path.Dir(p.Main), file.Model)
	names := []string{model, asBPMN(model), path.Base(model), asBPMN(path.Base(model))}
	i := slices.IndexFunc(names, func(name string) bool {
		_, isOpen := p.Files[name]
		return isOpen
	})
	if i < 0 {
		return testResult{}, fmt.Errorf("The scenarios run %s, which is not open. Open it too.", file.Model)
	}
	bundle, err := project{p.Files, names[i]}.bundle()
	if err != nil {
		return testResult{}, err
	}
	outcome := testResult{}
	outcome.Report, err = file.Run(bundle)
	if err != nil {
		return testResult{}, err
	}
	for _, result := range outcome.Results {
		outcome.Rows = append(outcome.Rows, recordOf(result.Turns))
	}
	return outcome, nil
}

// recordOf returns a scenario's rows as the lines of a record.
func recordOf(turns []scenario.Turn) string {
	var head trace.Head
	var lines bytes.Buffer
	for _, turn := range turns {
		for _, row := range rowsOf([]scenario.Turn{turn}) {
			stored := head.Append(row, turn.Event.Time)
			lines.Write(stored.AppendJSON(nil))
			lines.WriteByte('\n')
		}
	}
	return lines.String()
}
