package session

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/afero"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// Model is a workflow that has been published.
type Model struct {
	ID string `json:"id"`
	// Active is the version that new sessions get, or 0 if they get what the folders of workflows hold.
	Active      int          `json:"active"`
	Versions    []Version    `json:"versions"`
	Activations []Activation `json:"activations,omitempty"`
}

// Version is one publication of a model. It is never changed or removed.
type Version struct {
	// Number counts a model's versions from 1. Declared is the version that its file states.
	Number    int       `json:"version"`
	Declared  string    `json:"declared_version,omitempty"`
	Title     string    `json:"title"`
	Digest    string    `json:"digest"`
	Published time.Time `json:"published"`
	By        string    `json:"by,omitempty"`
}

// Activation is a change of a model's active version.
type Activation struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	By      string    `json:"by,omitempty"`
}

// Publication is the outcome of [Scoped.Publish].
type Publication struct {
	ID string `json:"id"`
	Version
	// Created is false where the latest version had these very files, so that a retry makes no second one.
	Created  bool               `json:"created"`
	Problems workflows.Problems `json:"problems,omitempty"` // none of which keeps it from running
}

func (s *Service) models() shelf[Model] { return shelf[Model]{s.host, "models"} }

// bundles are kept under their digests.
func (s *Service) bundles() shelf[workflows.Bundle] {
	return shelf[workflows.Bundle]{s.host, "bundles"}
}

// Publish stores files as the next version of the workflow of that id in them or, for "", of the first
// that can run. It activates nothing. Where the model is at fault, the error is [workflows.Problems].
func (s Scoped) Publish(ctx context.Context, files workflows.Bundle, workflowID string) (*Publication, error) {
	if err := s.caller.may(administers, "publish"); err != nil {
		return nil, err
	}
	bundle, err := readUpload(files)
	if err != nil {
		return nil, err
	}
	workflow, err := workflows.Load(bundle, workflowID)
	if _, faulty := errors.AsType[workflows.Problems](err); faulty {
		return nil, err
	} else if err != nil {
		return nil, enforcement.InvalidArgument.Refuse("%v", err)
	}
	calls := CheckConnectors(workflow, s.service.operations)
	if calls.Err() != nil {
		return nil, calls
	}
	if err := s.service.bundles().set(ctx, workflow.Digest, &bundle); err != nil {
		return nil, err
	}
	published := &Publication{ID: workflow.ID(), Problems: append(workflows.Validate(bundle), calls...)}
	return published, s.service.models().update(ctx, keyOf(workflow.ID()), func(model *Model) (*Model, error) {
		model = cmp.Or(model, &Model{ID: workflow.ID()})
		count := len(model.Versions)
		published.Created = count == 0 || model.Versions[count-1].Digest != workflow.Digest
		if published.Created {
			model.Versions = append(model.Versions, Version{Number: count + 1, Declared: workflow.Version, Title: workflow.Title,
				Digest: workflow.Digest, Published: trace.Instant(s.service.now()), By: s.caller.Label()})
		}
		published.Version = model.Versions[len(model.Versions)-1]
		return model, nil
	})
}

// readUpload reads files as it would from a disk, so that the same files have the same digest either way.
func readUpload(files workflows.Bundle) (workflows.Bundle, error) {
	const folder = "_upload"
	if _, given := files.Files[files.Main]; !given || !workflows.IsModel(files.Main) || strings.Contains(files.Main, "/") {
		return files, enforcement.InvalidArgument.Refuse("The model's file is named %.200q. Name one of the files sent, with no folder, "+
			"that ends in .bpmn, .cmmn or .yaml. Decisions are published with the model that uses them.", files.Main)
	}
	disk := afero.NewMemMapFs()
	for name, text := range files.Files {
		fit := fs.ValidPath(name) && name != "." && !strings.Contains(name, `\`)
		for above := path.Dir(name); fit && above != "."; above = path.Dir(above) {
			_, isFile := files.Files[above]
			fit = !isFile
		}
		place, sibling := strings.CutPrefix(name, workflows.SiblingFolder+"/")
		if !sibling {
			place = path.Join(folder, name)
		}
		if !fit || sibling && strings.HasPrefix(place, folder) || afero.WriteFile(disk, place, xmldoc.AsFile(text), 0o600) != nil {
			return files, enforcement.InvalidArgument.Refuse("%.200q cannot be a file's name. Give its path from the model's folder, such as techniques/review.md.", name)
		}
	}
	return workflows.ReadBundle(afero.NewIOFS(disk), path.Join(folder, files.Main))
}

// Activate makes a version the one that new sessions get; 0 leaves them to the folders of workflows. Running sessions keep theirs.
func (s Scoped) Activate(ctx context.Context, id string, number int) (activated *Model, err error) {
	if err := s.caller.may(administers, "activate"); err != nil {
		return nil, err
	}
	if number != 0 {
		// One that this release cannot run must not replace one that it can.
		if _, err := s.Version(ctx, id, number); err != nil {
			return nil, err
		}
	}
	err = s.service.models().update(ctx, keyOf(id), func(model *Model) (*Model, error) {
		activated = model
		if model == nil {
			return nil, s.unknownModel(ctx, id)
		}
		if model.Active != number {
			model.Active = number
			model.Activations = append(model.Activations, Activation{number, trace.Instant(s.service.now()), s.caller.Label()})
		}
		return model, nil
	})
	return activated, err
}

// Models lists the published models, by id.
func (s Scoped) Models(ctx context.Context) ([]*Model, error) {
	models, err := s.service.models().all(ctx)
	return slices.SortedFunc(maps.Values(models), func(a, b *Model) int { return cmp.Compare(a.ID, b.ID) }), err
}

// Model returns a published model.
func (s Scoped) Model(ctx context.Context, id string) (*Model, error) {
	model, err := s.service.models().get(ctx, keyOf(id))
	if model == nil && err == nil {
		err = s.unknownModel(ctx, id)
	}
	return model, err
}

func (s Scoped) unknownModel(ctx context.Context, id string) error {
	models, _ := s.Models(ctx) // only for the hint
	ids := make([]string, len(models))
	for i, model := range models {
		ids[i] = model.ID
	}
	return enforcement.Unknown("published model", id, ids, "Publish it first.")
}

// Version returns a published version, compiled.
func (s Scoped) Version(ctx context.Context, id string, number int) (*workflows.Workflow, error) {
	model, err := s.Model(ctx, id)
	if err != nil {
		return nil, err
	}
	if number < 1 || number > len(model.Versions) {
		return nil, enforcement.NotFound.Refuse("%s has no version %d. Its versions are 1 to %d.", id, number, len(model.Versions))
	}
	return s.service.compile(ctx, id, model.Versions[number-1].Digest)
}
