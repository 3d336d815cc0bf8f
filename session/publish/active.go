package publish

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/catalog"
)

// sourcePrefix starts the source of a published version, as in published:refund@3.
const sourcePrefix = "published:"

// maxCompiled limits how many compiled versions are kept in memory.
const maxCompiled = 1024

// compiledKey identifies a compiled version. The digest is not enough, since a file may hold several workflows.
type compiledKey struct{ digest, workflowID string }

// IsSource reports whether a session's source names a published version, and not a file.
func IsSource(source string) bool { return strings.HasPrefix(source, sourcePrefix) }

// Bundle returns the published files that have a digest.
func (s *Store) Bundle(ctx context.Context, digest string) (workflows.Bundle, error) {
	bundle, err := s.bundles.Get(ctx, digest)
	if err != nil {
		return workflows.Bundle{}, err
	}
	if bundle == nil || bundle.Digest() != digest {
		return workflows.Bundle{}, fmt.Errorf("the published files %.12s are gone; publish them again", digest)
	}
	return *bundle, nil
}

// compile returns a published workflow, from memory if it has been compiled before.
func (s *Store) compile(ctx context.Context, id, digest string) (*workflows.Workflow, error) {
	key := compiledKey{digest: digest, workflowID: id}
	s.mu.Lock()
	workflow := s.compiled[key]
	s.mu.Unlock()
	if workflow != nil {
		return workflow, nil
	}
	bundle, err := s.Bundle(ctx, digest)
	if err != nil {
		return nil, err
	}
	workflow, err = workflows.Load(bundle, id)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.compiled) >= maxCompiled {
		clear(s.compiled)
	}
	s.compiled[key] = workflow
	return workflow, nil
}

// Overlay returns the active versions, followed by the workflows from files whose ids they do not take.
// An active version hides the file of its id even if it cannot run.
func (s *Store) Overlay(ctx context.Context, files catalog.Listing) (catalog.Listing, error) {
	models, err := s.Models(ctx)
	if err != nil {
		return files, err
	}
	var listing catalog.Listing
	for _, published := range models {
		if published.Active == 0 {
			continue
		}
		files.Entries = slices.DeleteFunc(files.Entries, func(entry catalog.Entry) bool { return entry.ID() == published.ID })
		files.Broken = slices.DeleteFunc(files.Broken, func(broken catalog.Broken) bool { return broken.ID == published.ID })
		source := fmt.Sprintf("%s%s@%d", sourcePrefix, published.ID, published.Active)
		workflow, err := s.compile(ctx, published.ID, published.Versions[published.Active-1].Digest)
		if err != nil {
			listing.Broken = append(listing.Broken, catalog.Broken{ID: published.ID, Source: source, Err: err})
			continue
		}
		listing.Entries = append(listing.Entries, catalog.Entry{Workflow: workflow, Source: source})
	}
	listing.Entries = append(listing.Entries, files.Entries...)
	listing.Broken = append(listing.Broken, files.Broken...)
	return listing, nil
}
