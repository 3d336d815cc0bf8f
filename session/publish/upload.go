package publish

import (
	"io/fs"
	"path"
	"strings"

	"github.com/spf13/afero"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// uploadFolder is the model's folder in the file system in memory that an upload is read from.
const uploadFolder = "_upload"

// readUpload reads uploaded files as it would from a disk, so that the same files have the same digest either way.
func readUpload(files workflows.Bundle) (workflows.Bundle, error) {
	_, hasMain := files.Files[files.Main]
	if !hasMain || !workflows.IsModel(files.Main) || strings.Contains(files.Main, "/") {
		return files, enforcement.InvalidArgument.Refuse("The model's file is named %.200q. Name one of the files sent, with no folder, "+
			"that ends in .bpmn, .cmmn or .yaml. Decisions are published with the model that uses them.", files.Main)
	}
	disk := afero.NewMemMapFs()
	for name, text := range files.Files {
		location, isValid := uploadPath(files, name)
		if !isValid {
			return files, badFileName(name)
		}
		if err := afero.WriteFile(disk, location, xmldoc.AsFile(text), 0o600); err != nil {
			return files, badFileName(name)
		}
	}
	return workflows.ReadBundle(afero.NewIOFS(disk), path.Join(uploadFolder, files.Main))
}

// uploadPath returns where an uploaded file goes, and whether its name is valid. No file may lie below another file.
func uploadPath(files workflows.Bundle, name string) (string, bool) {
	if !fs.ValidPath(name) || name == "." || strings.Contains(name, `\`) {
		return "", false
	}
	for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
		if _, isFile := files.Files[parent]; isFile {
			return "", false
		}
	}
	if location, isSibling := strings.CutPrefix(name, workflows.SiblingFolder+"/"); isSibling {
		return location, !strings.HasPrefix(location, uploadFolder)
	}
	return path.Join(uploadFolder, name), true
}

func badFileName(name string) error {
	return enforcement.InvalidArgument.Refuse("%.200q cannot be a file's name. Give its path from the model's folder, such as techniques/review.md.", name)
}
