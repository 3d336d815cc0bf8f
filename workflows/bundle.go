package workflows

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/filekind"
	"github.com/lockstep/lockstep/internal/textio"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/xmldoc"
	"github.com/lockstep/lockstep/workflows/yamlform"
)

// Limits on a bundle. The model's own file has those of package xmldoc.
const (
	maxTextBytes   = 1 << 20 // one technique or resource
	maxBundleBytes = 32 << 20
	maxBundleFiles = 2000
)

const (
	techniquesFolder = "techniques"
	resourcesFolder  = "resources"
)

// Bundle is a model and the files that it depends on: techniques, resources, called workflows,
// decisions and agent specs. Their text is UTF-8 with LF line endings, so a checkout has the same
// digest on every system.
type Bundle struct {
	// Main is the name of the model's file in Files.
	Main string `json:"main"`
	// Files holds the text of each file, by its slash-separated path relative to the model's
	// folder.
	Files map[string]string `json:"files"`
}

// IsModel reports whether a file's name could be that of a model.
func IsModel(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".bpmn") || strings.HasSuffix(name, ".bpmn2") ||
		strings.HasSuffix(name, ".bpmn.xml") || strings.HasSuffix(name, ".bpmn20.xml") || yamlform.IsFile(name) || isCaseModel(name)
}

// ReadBundle reads the named model from folder, with its techniques and resources, the workflows
// that it calls and the decisions that it uses. If name includes the model's folder, called
// workflows are also found in the siblings of that folder. If a file exceeds a size limit, the
// error is a [Problems].
func ReadBundle(folder fs.FS, name string) (Bundle, error) {
	return Locator(nil).ReadBundle(folder, name)
}

// ReadBundle is like [ReadBundle], but asks the locator for each called workflow that is not found
// near the model.
func (l Locator) ReadBundle(folder fs.FS, name string) (Bundle, error) {
	bundle, err := readBundle(folder, name, l)
	problems, _ := errors.AsType[Problems](err)
	for i := range problems {
		problems[i].File = strings.TrimPrefix(problems[i].File, path.Dir(name)+"/")
	}
	return bundle, err
}

// readBundle reads a bundle. The file names in its problems are relative to folder, not to the
// model.
func readBundle(folder fs.FS, name string, locator Locator) (Bundle, error) {
	model, err := readModel(folder, name)
	if err != nil {
		return Bundle{}, err
	}
	modelText, err := decodeModel(name, model)
	if err != nil {
		return Bundle{}, err
	}
	main := path.Base(name)
	p := &pinner{
		Bundle:   Bundle{Main: main, Files: map[string]string{main: modelText}},
		locator:  locator,
		searched: map[string]bool{},
	}
	home := mount{prefix: ".", folder: folder, dir: path.Dir(name)}
	for _, texts := range []string{techniquesFolder, resourcesFolder} {
		if err := p.pinMarkdownFiles(home, texts); err != nil {
			return Bundle{}, err
		}
	}
	if !mayReferToFiles(p.Files[main]) {
		return p.Bundle, nil
	}
	if root, _ := p.parse(main); root != nil {
		err = p.pinDependencies(home, main, root)
	}
	return p.Bundle, err
}

// pinMarkdownFiles adds every Markdown file under one of the model's subfolders, which need not exist.
func (p *pinner) pinMarkdownFiles(m mount, subfolder string) error {
	return fs.WalkDir(m.folder, m.diskPath(subfolder), func(file string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case entry.IsDir() || path.Ext(file) != ".md" || strings.HasPrefix(entry.Name(), "."):
			return nil
		}
		text, err := readText(m.folder, file)
		if errors.Is(err, fs.ErrNotExist) { // a dangling link, which Compile reports if the model needs the file
			return nil
		}
		if err != nil {
			return err
		}
		p.Files[strings.TrimPrefix(file, m.dir+"/")] = text
		return p.checkLimits()
	})
}

// mayReferToFiles reports whether a model could call a workflow, or use a decision or an agent spec.
// Most models do not, and this search of the text saves parsing them.
func mayReferToFiles(model string) bool {
	hints := []string{"call", "ecision", "decide", "/CMMN/", agent.Run} // "ecision" matches with either d or D
	return slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(model, hint) })
}

// checkLimits returns a [Problems] if the bundle has too many files or bytes.
func (b Bundle) checkLimits() error {
	size := 0
	for _, text := range b.Files {
		size += len(text)
	}
	if size > maxBundleBytes || len(b.Files) > maxBundleFiles {
		return fileProblem(b.Main, 1, extension.CodeLimit, fmt.Sprintf(
			"With the files that it uses the model exceeds %d files or %d MiB. Give it a folder of its own.", maxBundleFiles, maxBundleBytes>>20))
	}
	return nil
}

func readModel(folder fs.FS, name string) ([]byte, error) {
	if yamlform.IsFile(name) {
		return readFile(folder, name, yamlform.MaxBytes)
	}
	return readFile(folder, name, xmldoc.MaxBytes)
}

func readText(folder fs.FS, name string) (string, error) {
	data, err := readFile(folder, name, maxTextBytes)
	if err != nil {
		return "", err
	}
	return decodeText(name, data)
}

// readFile reads a regular file of at most limit bytes.
func readFile(folder fs.FS, name string, limit int) ([]byte, error) {
	// Check the file's type first, because opening a named pipe would block.
	info, err := fs.Stat(folder, name)
	if err != nil {
		return nil, err
	}
	if !filekind.IsFile(info) {
		return nil, fileProblem(name, 1, extension.CodeMalformed, "This is not a regular file. Name the model's file itself.")
	}
	file, err := folder.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := textio.ReadAtMost(file, limit)
	if errors.Is(err, textio.TooLargeError(limit)) {
		return nil, fileProblem(name, 1, extension.CodeLimit, fmt.Sprintf("The file is larger than %d MiB. Split it.", limit>>20))
	}
	return data, err
}

// Digest returns the SHA-256 hash of the bundle's names and texts, in hex.
func (b Bundle) Digest() string {
	hash := sha256.New()
	field := func(text string) { _, _ = fmt.Fprintf(hash, "%d:%s", len(text), text) }
	field("lockstep-bundle/1")
	field(b.Main)
	for _, name := range slices.Sorted(maps.Keys(b.Files)) {
		field(name)
		field(b.Files[name])
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Technique returns the text of techniques/<id>.md or, for "id#anchor", of one section.
func (b Bundle) Technique(id string) (string, bool) { return b.text(techniquesFolder, id) }

// Resource returns the text of resources/<id>.md or, for "id#anchor", of one section.
func (b Bundle) Resource(id string) (string, bool) { return b.text(resourcesFolder, id) }

// Techniques lists the ids of the bundle's techniques.
func (b Bundle) Techniques() []string { return b.ids(techniquesFolder) }

// Resources lists the ids of the bundle's resources.
func (b Bundle) Resources() []string { return b.ids(resourcesFolder) }

// ids returns the sorted ids of the Markdown files in one of the bundle's folders.
func (b Bundle) ids(folder string) []string {
	var ids []string
	for name := range b.Files {
		if rest, ok := strings.CutPrefix(name, folder+"/"); ok {
			ids = append(ids, strings.TrimSuffix(rest, ".md"))
		}
	}
	slices.Sort(ids)
	return ids
}
