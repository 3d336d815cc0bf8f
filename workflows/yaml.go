package workflows

import (
	"io"
	"io/fs"

	"github.com/lockstep/lockstep/internal/textfile"
	"github.com/lockstep/lockstep/workflows/xmldoc"
	"github.com/lockstep/lockstep/workflows/yamlform"
)

// HoldsModel tells whether a file is meant as a model, broken or not. Unlike
// [IsModel] it looks inside a YAML file, since most of those are something else.
func HoldsModel(folder fs.FS, name string) bool {
	if !yamlform.IsFile(name) {
		return IsModel(name)
	}
	// Opening a pipe would wait for ever.
	if info, err := fs.Stat(folder, name); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := folder.Open(name)
	if err != nil {
		return true // reading it as a model says why it cannot be read
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, yamlform.MaxBytes))
	return yamlform.IsWorkflow(string(textfile.Decode(head)))
}

// decodeModel turns a model's file into the text that is pinned.
func decodeModel(name string, data []byte) string {
	if yamlform.IsFile(name) {
		return string(textfile.Decode(data))
	}
	return string(xmldoc.Decode(data))
}

// translate returns the BPMN that one of the bundle's YAML files stands for.
func (b Bundle) translate(name string) (*xmldoc.Element, Problems) {
	model, problems := yamlform.Compile(name, b.Files[name])
	if model == nil {
		return nil, problems
	}
	return model.Root, nil
}

// Locate moves the problems that were found in translated files to the YAML's
// line and column. Those that have a column are there already.
func (b Bundle) Locate(problems Problems) {
	models := map[string]*yamlform.Model{}
	for i, problem := range problems {
		if problem.Column > 0 || !yamlform.IsFile(problem.File) {
			continue
		}
		model, known := models[problem.File]
		if !known {
			model, _ = yamlform.Compile(problem.File, b.Files[problem.File])
			models[problem.File] = model
		}
		if model != nil {
			problems[i] = model.Locate(problem)
		}
	}
}
