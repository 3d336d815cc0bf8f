package scratch

import (
	"context"
	"os"
	"path/filepath"
)

// writeRepository returns the copy a repository of its own, for builds and tests that ask git for a version or a file.
// It reads the user's objects in place, and whatever a run writes stays in the copy.
func (c *Copy) writeRepository(ctx context.Context) error {
	gitDir := filepath.Join(c.root, ".git")
	if err := removeAll(gitDir); err != nil {
		return err
	}
	head := c.store.Head(ctx)
	if head == "" {
		return nil
	}
	repo, _ := c.store.Trees.Repository()
	config := "[core]\nrepositoryformatversion = 0\n"
	if repo.SHA256 {
		config = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
	}
	files := map[string][]byte{
		"HEAD":                    []byte(head + "\n"),
		"config":                  []byte(config),
		"objects/info/alternates": []byte(filepath.Join(repo.CommonDir, "objects") + "\n"),
	}
	for name, folder := range map[string]string{"index": repo.GitDir, "packed-refs": repo.CommonDir, "shallow": repo.CommonDir, "info/exclude": repo.CommonDir} {
		if content, err := os.ReadFile(filepath.Join(folder, name)); err == nil {
			files[name] = content
		}
	}
	for name, content := range files {
		target := filepath.Join(gitDir, name)
		if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(target, content, 0o600); err != nil {
			return err
		}
	}
	// A repository that keeps its references in another form only lacks its tags here.
	_ = os.CopyFS(filepath.Join(gitDir, "refs"), os.DirFS(filepath.Join(repo.CommonDir, "refs")))
	return os.MkdirAll(filepath.Join(gitDir, "refs"), 0o700)
}
