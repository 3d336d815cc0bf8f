package checkout

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep/internal/filestamp"
	"github.com/lockstep/lockstep/internal/fspath"
)

// Identity returns a text that is the same for a folder in every worktree of its repository, also after the repository
// has been renamed. A clone or a copy has another. It returns "" if the folder is in no repository that can be identified.
//
// A file system reuses the inode of a deleted folder, so the identity also holds the time of the file "description",
// which git writes only when it creates a repository.
func Identity(folder string) string {
	c, found := Find(folder)
	if !found || !c.isKnownToRepository() {
		return ""
	}
	inode := filestamp.FileID(c.CommonDir)
	description, err := os.Stat(filepath.Join(c.CommonDir, "description"))
	if err != nil || inode == 0 {
		return ""
	}
	relative, _ := fspath.Relative(c.Top, folder)
	return fmt.Sprintf("%d %d %s", inode, description.ModTime().UnixNano(), relative)
}

// isKnownToRepository reports whether the repository holds or lists the checkout. Any folder can name a repository in its .git.
func (c Checkout) isKnownToRepository() bool {
	dotGit := filepath.Join(c.Top, ".git")
	if !c.IsLinked() {
		return c.GitDir == dotGit
	}
	isInRepository := filepath.Dir(c.GitDir) == filepath.Join(c.CommonDir, "worktrees")
	return isInRepository && readPointer(filepath.Join(c.GitDir, "gitdir"), "") == dotGit
}

// SameFolders returns a folder, followed by its counterparts in the other checkouts of its repository.
func SameFolders(folder string) []string {
	folders := []string{folder}
	c, found := Find(folder)
	if !found || !c.isKnownToRepository() {
		return folders
	}
	for _, other := range c.Others() {
		folders = append(folders, c.SameFolderIn(other, folder))
	}
	return folders
}
