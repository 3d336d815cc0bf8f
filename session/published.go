package session

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/catalog"
)

// publishedSource starts the source of a session of a published version, as in published:refund@3.
const publishedSource = "published:"

// mostCompiled bounds the published versions that are kept in memory.
const mostCompiled = 1024

type compiledVersions struct {
	sync.Mutex
	byDigest map[[2]string]*workflows.Workflow // and by id, since a file may have several
}

func (s *Service) publishedBundle(ctx context.Context, digest string) (workflows.Bundle, error) {
	bundle, err := s.bundles().get(ctx, digest)
	if err != nil {
		return workflows.Bundle{}, err
	}
	if bundle == nil || bundle.Digest() != digest {
		return workflows.Bundle{}, fmt.Errorf("the published files %.12s are gone; publish them again", digest)
	}
	return *bundle, nil
}

func (s *Service) compile(ctx context.Context, id, digest string) (*workflows.Workflow, error) {
	key := [2]string{digest, id}
	s.compiled.Lock()
	workflow := s.compiled.byDigest[key]
	s.compiled.Unlock()
	if workflow != nil {
		return workflow, nil
	}
	bundle, err := s.publishedBundle(ctx, digest)
	if err == nil {
		workflow, err = workflows.Load(bundle, id)
	}
	if err != nil {
		return nil, err
	}
	s.compiled.Lock()
	defer s.compiled.Unlock()
	if s.compiled.byDigest == nil || len(s.compiled.byDigest) >= mostCompiled {
		s.compiled.byDigest = map[[2]string]*workflows.Workflow{}
	}
	s.compiled.byDigest[key] = workflow
	return workflow, nil
}

// withPublished lays the active versions over what the folders hold. One that cannot run hides the file of its id all the same.
func (s *Service) withPublished(ctx context.Context, files catalog.Listing) (catalog.Listing, error) {
	models, err := s.As(Caller{}).Models(ctx)
	var listing catalog.Listing
	for _, model := range models {
		if model.Active == 0 {
			continue
		}
		files.Entries = slices.DeleteFunc(files.Entries, func(entry catalog.Entry) bool { return entry.ID() == model.ID })
		files.Broken = slices.DeleteFunc(files.Broken, func(broken catalog.Broken) bool { return broken.ID == model.ID })
		source := fmt.Sprintf("%s%s@%d", publishedSource, model.ID, model.Active)
		if workflow, err := s.compile(ctx, model.ID, model.Versions[model.Active-1].Digest); err == nil {
			listing.Entries = append(listing.Entries, catalog.Entry{Workflow: workflow, Source: source})
		} else {
			listing.Broken = append(listing.Broken, catalog.Broken{ID: model.ID, Source: source, Err: err})
		}
	}
	listing.Entries = append(listing.Entries, files.Entries...)
	listing.Broken = append(listing.Broken, files.Broken...)
	return listing, err
}

// Catalog lists what a session that names no workspace can start.
func (s Scoped) Catalog(ctx context.Context) (catalog.Listing, error) {
	return s.service.Catalog(ctx, Request{Caller: s.caller}, "")
}

// Workflow returns the workflow that such a session would get.
func (s Scoped) Workflow(ctx context.Context, id string) (catalog.Entry, error) {
	folder, _ := s.service.workspaceFor(Request{}, "") // only a workspace that is asked for can be refused
	entry, _, err := s.service.find(ctx, folder, id)
	return entry, err
}

// OverviewOf is a workflow's rules, inputs and activities, without their steps.
func OverviewOf(workflow *workflows.Workflow) *Overview { return overviewOf(workflow) }
