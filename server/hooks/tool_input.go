package hooks

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/policy/shell"
)

// toolInput has the arguments of every client's editing and shell tools.
type toolInput struct {
	FilePath      string      `json:"file_path"`
	CamelFilePath string      `json:"filePath"`
	NotebookPath  string      `json:"notebook_path"`
	Notebook      string      `json:"target_notebook"`
	TargetFile    string      `json:"target_file"`
	Path          string      `json:"path"`
	Files         []any       `json:"files"`
	Replacements  []toolInput `json:"replacements"`
	Edits         []toolInput `json:"edits"`

	Command any    `json:"command"` // a line, an argv, or Codex's patch
	Cmd     string `json:"cmd"`
	Input   string `json:"input"` // a patch
	Patch   string `json:"patch"`

	PatchText string `json:"patchText"`

	Cwd              string `json:"cwd"`
	Workdir          string `json:"workdir"`
	WorkingDirectory string `json:"working_directory"`
	DirPath          string `json:"dir_path"`
	Directory        string `json:"directory"`
}

// readTool fills in what the tool would write or run. It recognizes tools by name, since tools that only read have paths
// too, and VS Code calls the hook for every tool.
func (r *Request) readTool(raw json.RawMessage) {
	var in toolInput
	var text string
	if err := json.Unmarshal(raw, &text); err == nil { // The input is the arguments as a JSON string, or a bare patch.
		raw = []byte(text)
		in.Input = text
	}
	_ = json.Unmarshal(raw, &in) // Keep the fields that have the expected type.

	var paths []string
	switch strings.ReplaceAll(strings.TrimPrefix(strings.ToLower(r.Tool), "copilot_"), "_", "") {
	case "bash", "powershell", "monitor", "shell", "shellcommand", "execcommand", "localshell",
		"runshellcommand", "runinterminal", "runterminalcommand", "runterminalcmd":
		r.Command = cmp.Or(commandLine(in.Command), in.Cmd)
		r.CommandDir = absolutePath(r.Dir, cmp.Or(in.Cwd, in.Workdir, in.WorkingDirectory, in.DirPath, in.Directory))
	case "applypatch", "patch", "edit": // Copilot uses the name Edit for its patches, and for an editor that can also view a file.
		if command, _ := in.Command.(string); command != "view" {
			paths = append(in.paths(), shell.PatchPaths(cmp.Or(command, in.Patch, in.PatchText, in.Input))...)
		}
	case "write", "multiedit", "notebookedit", "delete", "strreplace", "searchreplace", "editnotebook",
		"writefile", "replace", "editfile", "editfiles", "createfile", "deletefile", "editnotebookfile",
		"replacestring", "multireplacestring", "insertedit", "replacestringinfile", "multireplacestringinfile", "inserteditintofile":
		paths = in.paths()
	}
	seen := map[string]bool{}
	for _, path := range paths {
		if full := absolutePath(r.Dir, path); path != "" && !seen[full] {
			r.Writes = append(r.Writes, full)
			seen[full] = true
		}
	}
}

// paths returns the value of every field that can name a file, including the empty ones.
func (in *toolInput) paths() []string {
	paths := []string{in.FilePath, in.CamelFilePath, in.NotebookPath, in.Notebook, in.TargetFile, in.Path}
	for _, file := range in.Files {
		if path, ok := file.(string); ok {
			paths = append(paths, path)
		}
	}
	for _, edit := range slices.Concat(in.Replacements, in.Edits) {
		paths = append(paths, edit.paths()...)
	}
	return paths
}

// commandLine returns a command that was sent as a line or as an argv, as a line.
func commandLine(command any) string {
	argv, isList := command.([]any)
	if !isList {
		line, _ := command.(string)
		return line
	}
	words := make([]string, len(argv))
	for i, arg := range argv {
		word, _ := arg.(string)
		words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(words, " ")
}
