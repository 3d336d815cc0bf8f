package workflows

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/textfile"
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

// Bundle is a model and the files beside it that it may use. Their text is
// UTF-8 with LF line ends, so a checkout on any system has the same digest.
type Bundle struct {
	Main  string            `json:"main"`
	Files map[string]string `json:"files"` // by slash-separated path from the model's folder
}

// IsModel tells whether a file's name could be that of a model.
func IsModel(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".bpmn") || strings.HasSuffix(name, ".bpmn2") ||
		strings.HasSuffix(name, ".bpmn.xml") || strings.HasSuffix(name, ".bpmn20.xml") || yamlform.IsFile(name) || isCaseModel(name)
}

// ReadBundle reads the model of that name in folder, with its techniques and resources,
// the workflows that it calls and the decisions that it uses. Given the name with its own
// folder, it also finds calls into that one's siblings. A file past a limit gives [Problems].
func ReadBundle(folder fs.FS, name string) (Bundle, error) {
	return Locator(nil).ReadBundle(folder, name)
}

// ReadBundle is [ReadBundle], with the locator for the calls that are not met near the model.
func (l Locator) ReadBundle(folder fs.FS, name string) (Bundle, error) {
	bundle, err := readBundle(folder, name, l)
	problems, _ := errors.AsType[Problems](err)
	for i := range problems {
		problems[i].File = strings.TrimPrefix(problems[i].File, path.Dir(name)+"/")
	}
	return bundle, err
}

func readBundle(folder fs.FS, name string, locator Locator) (Bundle, error) {
	model, err := readModel(folder, name)
	if err != nil {
		return Bundle{}, err
	}
	main := path.Base(name)
	p := &pinner{Bundle{Main: main, Files: map[string]string{main: decodeModel(main, model)}}, locator, map[string]bool{}}
	own := mount{".", folder, path.Dir(name)}
	add := func(file string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || entry.IsDir() || path.Ext(file) != ".md" || strings.HasPrefix(entry.Name(), "."):
			return err
		}
		text, err := readText(folder, file)
		if errors.Is(err, fs.ErrNotExist) { // a dangling link; a model that needs the file says so
			return nil
		}
		p.Files[strings.TrimPrefix(file, own.home+"/")] = text
		return cmp.Or(err, p.withinLimits())
	}
	for _, texts := range []string{techniquesFolder, resourcesFolder} {
		if err := fs.WalkDir(folder, own.onDisk(texts), add); err != nil {
			return Bundle{}, err
		}
	}
	// Most models refer to no other file, and need not be parsed to know it.
	if text := p.Files[main]; strings.Contains(text, "call") || strings.Contains(text, "ecision") || strings.Contains(text, "decide") || strings.Contains(text, "/CMMN/") ||
		strings.Contains(text, agent.Run) {
		if root, _ := p.parse(main); root != nil {
			err = p.follow(own, main, root)
		}
	}
	return p.Bundle, err
}

func (b Bundle) withinLimits() error {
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
	text, err := readFile(folder, name, maxTextBytes)
	return string(textfile.Decode(text)), err
}

func readFile(folder fs.FS, name string, limit int) ([]byte, error) {
	// Opening a pipe would wait for ever.
	if info, err := fs.Stat(folder, name); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fileProblem(name, 1, extension.CodeMalformed, "This is not a regular file. Name the model's file itself.")
	}
	file, err := folder.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := textfile.ReadAtMost(file, limit)
	if errors.Is(err, textfile.TooLarge(limit)) {
		return nil, fileProblem(name, 1, extension.CodeLimit, fmt.Sprintf("The file is larger than %d MiB. Split it.", limit>>20))
	}
	return data, err
}

// Digest is the SHA-256 of the bundle, in hex.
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
