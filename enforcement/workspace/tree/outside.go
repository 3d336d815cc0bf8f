package tree

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/workspace/scope"
	"github.com/lockstep/lockstep/internal/atomicfile"
)

// A workspace may be a subfolder of its repository, and its checks can then depend on any other file of the
// repository. This file computes one digest of those other files.

// RepositoryRoot returns the top folder of the repository if the workspace is a subfolder of it, and otherwise "".
func (h *Hasher) RepositoryRoot() string {
	if !h.InGit() || h.rules.Prefix == "" {
		return ""
	}
	return h.rules.Repo.WorkTree
}

func (h *Hasher) outsideStateDir() string { return h.store.path("repository") }

// BeginOutside is [Begin] for the rest of the repository. It does nothing unless the workspace is a subfolder.
func (h *Hasher) BeginOutside(ctx context.Context) error {
	if h.RepositoryRoot() == "" {
		return nil
	}
	_, err := Begin(ctx, h.RepositoryRoot(), h.outsideStateDir())
	return err
}

// Outside returns a digest of the files that "git add -A" and a commit would give the repository outside the
// workspace, without any project's notes and records. It returns "" if there is no such file.
func (h *Hasher) Outside(ctx context.Context) (string, error) {
	if h.RepositoryRoot() == "" {
		return "", nil
	}
	whole, err := Resume(ctx, h.RepositoryRoot(), h.outsideStateDir(), "")
	if err != nil {
		return "", err
	}
	id, err := whole.Hash(ctx)
	if err != nil {
		return "", err
	}
	all := objects{}
	root, err := whole.load(ctx, id, all)
	if err != nil {
		return "", err
	}
	return all.digestOutside(root, h.rules.Prefix), nil
}

// OutsideOf is [Hasher.Outside] without a session, for a revision or, for "", the working tree.
func OutsideOf(ctx context.Context, dir, rev string) (string, error) {
	r, err := locate(ctx, dir)
	if err != nil || !r.inGit() || r.Prefix == "" {
		return "", err
	}
	if rev == "" {
		return outsideNow(ctx, dir)
	}
	files, err := r.Repo.Files(ctx, rev, "")
	if err != nil {
		return "", err
	}
	all := objects{}
	id := all.addFiles(newHash(r.Repo.SHA256), files)
	return all.digestOutside(treeItem{modeFolder, id}, r.Prefix), nil
}

func outsideNow(ctx context.Context, dir string) (string, error) {
	stateDir, err := os.MkdirTemp("", "lockstep-tree-")
	if err != nil {
		return "", err
	}
	defer atomicfile.RemoveAll(stateDir)
	h, err := Begin(ctx, dir, stateDir)
	if err != nil {
		return "", err
	}
	if err := h.BeginOutside(ctx); err != nil {
		return "", err
	}
	return h.Outside(ctx)
}

func (o objects) digestOutside(root treeItem, workspace string) string {
	digest := sha256.New()
	if o.writeOutside(digest, "", root, workspace) == 0 {
		return ""
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}

// writeOutside lists the files below a folder that lie outside the workspace, in order, and counts them.
// Both prefix and workspace are paths from the top of the repository that end in a slash.
func (o objects) writeOutside(w io.Writer, prefix string, folder treeItem, workspace string) (count int) {
	items := o.open(folder)
	for _, name := range slices.Sorted(maps.Keys(items)) {
		item := items[name]
		path := prefix + name
		switch {
		case path+"/" == workspace:
		case strings.HasSuffix("/"+prefix, "/.lockstep/") && scope.IsNoteOrRecord(".lockstep/"+name):
		case item.mode == modeFolder:
			count += o.writeOutside(w, path+"/", item, workspace)
		default:
			_, _ = fmt.Fprintf(w, "%o %x %s\x00", item.mode, item.id, path) // A hash never fails.
			count++
		}
	}
	return count
}
