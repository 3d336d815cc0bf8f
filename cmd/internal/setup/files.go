package setup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/lockstep/lockstep/internal/atomicfile"
	"github.com/lockstep/lockstep/internal/filekind"
	"github.com/lockstep/lockstep/internal/fspath"
	"github.com/lockstep/lockstep/internal/textfile"
	"github.com/lockstep/lockstep/internal/textio"
)

const (
	byteOrderMark = "\ufeff"
	maxFileBytes  = 1 << 20
)

// edit plans a change to a file's text, on top of any change that is already planned for that file.
func (p *Plan) edit(path, summary string, change func(text string) (string, error)) error {
	c := Change{Path: path, Summary: summary}
	planned := slices.IndexFunc(p.Changes, func(c Change) bool { return followLinks(c.Path) == followLinks(path) })
	if planned >= 0 {
		c = p.Changes[planned]
		c.Summary += "; " + summary
	} else {
		var err error
		c.Before, c.Created, err = readFile(path)
		if err != nil {
			return err
		}
		c.After = c.Before
	}
	text, hasBOM, isUTF16 := decodeText(c.After)
	// Decoding UTF-16 replaces what is not valid, and the file would be saved with the replacements.
	if _, err := textio.Decode(c.After); isUTF16 && err != nil {
		return fmt.Errorf("%s: %w. Nothing was written", path, err)
	}
	edited, err := change(text)
	if err != nil {
		return fmt.Errorf("%s: %w. Nothing was written; correct the file and run init again", path, err)
	}
	if edited == text {
		return nil
	}
	if hasBOM {
		edited = byteOrderMark + edited
	} else if isUTF16 {
		p.note("%s is saved again as UTF-8, as git and the clients do not read UTF-16.", path)
	}
	if _, err := os.Readlink(path); err == nil {
		p.note("%s is a link, so the change is made in %s.", path, followLinks(path))
	}
	c.After = []byte(edited)
	if planned >= 0 {
		p.Changes[planned] = c
	} else {
		p.Changes = append(p.Changes, c)
	}
	return nil
}

// decodeText returns a file's text, and reports whether it had a UTF-8 byte order mark or was UTF-16.
func decodeText(data []byte) (text string, hasBOM, isUTF16 bool) {
	text, hasBOM = strings.CutPrefix(string(data), byteOrderMark)
	isUTF16 = bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff})
	if isUTF16 {
		text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().String(text) // it replaces what it cannot read
	}
	return text, hasBOM, isUTF16
}

func readFile(path string) (data []byte, absent bool, err error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, true, nil
	case err != nil:
		return nil, false, err
	case !filekind.IsFile(info):
		return nil, false, fmt.Errorf("%s is not a plain file; move it aside", path)
	}
	data, err = textfile.ReadBytes(path, maxFileBytes)
	return data, false, err
}

// followLinks returns the file that path finally points to. Replacing that file keeps a symbolic link intact.
func followLinks(path string) string {
	const maxLinks = 32
	for range maxLinks {
		if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			path = filepath.Join(folder, filepath.Base(path))
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		path = target
	}
	return path
}

// Apply writes the plan. It first writes every new text beside its file, so a
// full disk, a read-only folder or a file that has changed since NewPlan leaves
// all files as they were. Each is then replaced in one step.
func (p *Plan) Apply() error {
	var staged []*atomicfile.Temp[*os.File]
	defer func() {
		for _, temp := range staged {
			temp.Discard()
		}
	}()
	for _, c := range p.Changes {
		temp, err := c.stage(p.options.Workspace)
		if err != nil {
			return fmt.Errorf("cannot write %s: %w. No file was changed", c.Path, err)
		}
		staged = append(staged, temp)
	}
	for i, c := range p.Changes {
		if err := staged[i].Commit(); err != nil {
			return fmt.Errorf("cannot replace %s: %w. Run init again to finish", c.Path, err)
		}
	}
	if p.isRemoval {
		return p.finishRemoval()
	}
	if err := p.createLink(); err != nil {
		return err
	}
	return p.saveRecord()
}

// stage writes the new text to a temporary file, which has the mode of the file that it will replace.
func (c Change) stage(workspace string) (_ *atomicfile.Temp[*os.File], err error) {
	if now, absent, err := readFile(c.Path); err != nil {
		return nil, err
	} else if absent != c.Created || !bytes.Equal(now, c.Before) {
		return nil, errors.New("it has changed since init read it; run init again")
	}
	target := followLinks(c.Path)
	folderMode := os.FileMode(0o755)
	if !fspath.Contains(workspace, target) {
		folderMode = 0o700 // A client keeps its sign-in in its folder.
	}
	if err := os.MkdirAll(filepath.Dir(target), folderMode); err != nil {
		return nil, err
	}
	mode := os.FileMode(0o644) // The umask applies to a new file.
	existing, statErr := os.Stat(target)
	if statErr == nil {
		mode = existing.Mode().Perm()
	}
	temp, err := atomicfile.Create(atomicfile.OS{}, target, mode)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			temp.Discard()
		}
	}()
	if statErr == nil {
		if err := temp.File.Chmod(mode); err != nil {
			return nil, err
		}
	}
	if _, err := temp.File.Write(c.After); err != nil {
		return nil, err
	}
	return temp, temp.Close()
}
