package tree

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/internal/filekind"
)

// MayDiffer reports whether one file may differ from its version in a result of [Hasher.Hash]. It reads only that file,
// and runs no filter, so it is true for a file that git converts in another way than by its line ends.
func (h *Hasher) MayDiffer(ctx context.Context, tree, path string) bool {
	all := objects{}
	item, err := h.load(ctx, tree, all)
	if err != nil {
		return true
	}
	for name := range strings.SplitSeq(path, "/") {
		item = all.open(item)[name]
	}
	file := filepath.Join(h.rules.Dir, path)
	info, err := os.Lstat(file)
	if err != nil {
		return item.mode != 0 || !errors.Is(err, fs.ErrNotExist)
	}
	const maxBytes = 64 << 20
	if item.mode == 0 || !filekind.IsFile(info) || info.Size() > maxBytes {
		return true
	}
	content, err := os.ReadFile(file)
	id := hex.EncodeToString([]byte(item.id))
	return err != nil || h.BlobID(content) != id && h.BlobID(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))) != id
}
