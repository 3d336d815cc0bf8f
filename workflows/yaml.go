package workflows

import (
	"bytes"
	"errors"
	"io"
	"io/fs"

	"github.com/lockstep/lockstep/internal/filekind"
	"github.com/lockstep/lockstep/internal/textio"
	"github.com/lockstep/lockstep/workflows/extension"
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
	if info, err := fs.Stat(folder, name); err != nil || !filekind.IsFile(info) {
		return false
	}
	file, err := folder.Open(name)
	if err != nil {
		return true // reading it as a model says why it cannot be read
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, yamlform.MaxBytes))
	text, err := textio.Decode(head)
	if err != nil {
		// A workflow in the wrong encoding is still meant as one, and reading it reports the encoding.
		text = bytes.ReplaceAll(head, []byte{0}, nil)
	}
	return yamlform.IsWorkflow(string(text))
}

// decodeModel converts the bytes of a model's file to the text that a bundle holds. The error is a [Problems].
func decodeModel(name string, data []byte) (string, error) {
	if yamlform.IsFile(name) {
		return decodeText(name, data)
	}
	text, err := xmldoc.Decode(data)
	if invalid, ok := errors.AsType[*xmldoc.Error](err); ok {
		return "", fileProblem(name, invalid.Line, extension.CodeMalformed, sentence(invalid.Message))
	}
	return string(text), nil
}

// decodeText is like decodeModel for a file that is not XML.
func decodeText(name string, data []byte) (string, error) {
	text, err := textio.Decode(data)
	if invalid, ok := errors.AsType[*textio.EncodingError](err); ok {
		problems := fileProblem(name, invalid.Line, extension.CodeMalformed, invalid.Sentence())
		problems[0].Column = invalid.Column
		return "", problems
	}
	return string(text), nil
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
