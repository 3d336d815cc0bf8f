package workflows

import (
	"io"
	"io/fs"

	"github.com/lockstep/lockstep/internal/textfile"
	"github.com/lockstep/lockstep/workflows/xmldoc"
	"github.com/lockstep/lockstep/workflows/yamlform"
)

// HoldsModel reports whether a file is meant to be a model, even a broken one. Unlike [IsModel] it
// reads a YAML file, because most YAML files are not models.
func HoldsModel(folder fs.FS, name string) bool {
	if !yamlform.IsFile(name) {
		return IsModel(name)
	}
	// Check the file's type first, because opening a named pipe would block.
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

// decodeModel converts the bytes of a model's file to the text that a bundle holds.
func decodeModel(name string, data []byte) string {
	if yamlform.IsFile(name) {
		return string(textfile.Decode(data))
	}
	return string(xmldoc.Decode(data))
}

// translateYAML returns the BPMN equivalent of one of the bundle's YAML files.
func (b Bundle) translateYAML(name string) (*xmldoc.Element, Problems) {
	model, problems := yamlform.Compile(name, b.Files[name])
	if model == nil {
		return nil, problems
	}
	return model.Root, nil
}

// Locate rewrites the positions of problems that were found in translated BPMN to the line and
// column in the YAML source. A problem that has a column already refers to the source.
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
