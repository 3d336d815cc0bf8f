package scratch

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"hash"
	"os"
	"path"
	"path/filepath"

	"github.com/lockstep/lockstep/internal/filestamp"
)

const (
	// maxStampedEntries limits the files and folders that [StampIgnored] looks at.
	maxStampedEntries = 100_000
	// dependencyLevels is how far below a folder of dependencies an installer adds or replaces a package.
	dependencyLevels = 3
)

// StampIgnored returns a digest that changes when one of a checkout's ignored files does, if a check could depend on that
// file. Ignored lists them, or their folders, in order. Build caches do not count, and installed packages count by their
// folders' times. It returns "" if nothing counts, and a digest that never recurs if there is too much to look at.
func StampIgnored(checkout string, ignored []string) string {
	s := stamper{checkout: checkout, digest: sha256.New()}
	for _, name := range ignored {
		s.add(name)
	}
	if s.entries > maxStampedEntries {
		_, _ = s.digest.Write([]byte(rand.Text())) // A hash never fails.
	}
	if s.entries == 0 {
		return ""
	}
	return fmt.Sprintf("%.16x", s.digest.Sum(nil))
}

type stamper struct {
	checkout string
	digest   hash.Hash
	entries  int
}

func (s *stamper) add(name string) {
	source := filepath.Join(s.checkout, name)
	info, err := os.Lstat(source)
	switch {
	case err != nil || s.entries > maxStampedEntries || path.Base(name) == ".git":
	case !info.IsDir():
		s.write(name, filestamp.Of(info, nil))
	case holdsDependencies(source):
		s.addFolders(name, dependencyLevels)
	case !isBuildCache(source) && !isRebuiltEachTime(source):
		s.write(name, filestamp.Stamp{})
		entries, _ := os.ReadDir(source) // A check cannot read it either.
		for _, entry := range entries {
			s.add(path.Join(name, entry.Name()))
		}
	}
}

// addFolders adds a folder, and those up to some levels below it.
func (s *stamper) addFolders(name string, levels int) {
	source := filepath.Join(s.checkout, name)
	s.write(name, filestamp.Of(os.Lstat(source)))
	if levels == 0 || s.entries > maxStampedEntries {
		return
	}
	entries, _ := os.ReadDir(source)
	for _, entry := range entries {
		inner := path.Join(name, entry.Name())
		if entry.IsDir() && !isCacheOfDependencies(inner) {
			s.addFolders(inner, levels-1)
		}
	}
}

func (s *stamper) write(name string, stamp filestamp.Stamp) {
	s.entries++
	_, _ = fmt.Fprintf(s.digest, "%s\x00%v\n", name, stamp)
}
