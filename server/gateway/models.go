package gateway

import (
	"fmt"
	"math"
	"net/http"
	"net/url"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/discovery"
	"github.com/lockstep/lockstep/session/publish"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/catalog"
)

// workflow describes a workflow that a new session could run.
type workflow struct {
	*discovery.Overview
	Source string            `json:"source"`
	Digest string            `json:"digest"`
	Bundle *workflows.Bundle `json:"bundle,omitempty"`
}

func workflowOf(entry catalog.Entry) workflow {
	return workflow{Overview: discovery.OverviewOf(entry.Workflow, entry.HidesBundled()), Source: entry.Source, Digest: entry.Digest}
}

func listWorkflows(c *call) (any, error) {
	listing, err := c.Catalog(c.ctx)
	if err != nil {
		return nil, err
	}
	all := make([]workflow, len(listing.Entries))
	for i, entry := range listing.Entries {
		all[i] = workflowOf(entry)
	}
	return pageOf(c, "workflows", all, func(w workflow) string { return w.ID })
}

func getWorkflow(c *call) (any, error) {
	entry, err := c.Workflow(c.ctx, c.r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	withBundle := workflowOf(entry)
	withBundle.Bundle = &entry.Bundle
	return withBundle, nil
}

func listModels(c *call) (any, error) {
	models, err := c.Published().Models(c.ctx)
	if err != nil {
		return nil, err
	}
	return pageOf(c, "models", models, func(model *publish.Model) string { return model.ID })
}

func getModel(c *call) (any, error) { return c.Published().Model(c.ctx, c.r.PathValue("id")) }

func getVersion(c *call) (any, error) {
	version, err := parseInt("The version", c.r.PathValue("version"), 0, 1, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	compiled, err := c.Published().Version(c.ctx, c.r.PathValue("id"), int(version))
	if err != nil {
		return nil, err
	}
	model, err := c.Published().Model(c.ctx, compiled.ID())
	if err != nil {
		return nil, err
	}
	return struct {
		ID string `json:"id"`
		publish.Version
		Bundle workflows.Bundle `json:"bundle"`
	}{model.ID, model.Versions[version-1], compiled.Bundle}, nil
}

// publishModel stores a new version of a model.
func publishModel(c *call) (any, error) {
	if !c.Caller().MayAdminister() { // Let Publish refuse the call before a large body is read.
		return c.Published().Publish(c.ctx, c.Caller(), workflows.Bundle{}, "")
	}
	upload, err := c.readBundle()
	if err != nil {
		return nil, err
	}
	published, err := c.Published().Publish(c.ctx, c.Caller(), upload, c.query("workflow_id"))
	if err == nil && published.Created {
		c.status = http.StatusCreated
		c.w.Header().Set("Location", fmt.Sprintf("%s/models/%s/versions/%d", Prefix, url.PathEscape(published.ID), published.Number))
	}
	return published, err
}

// readBundle reads the body as a bundle in JSON or, if the query has a name, as the one file of that name.
func (c *call) readBundle() (workflows.Bundle, error) {
	body, err := c.body(maxModelBytes)
	if err != nil {
		return workflows.Bundle{}, err
	}
	if name := c.query("name"); name != "" {
		return workflows.Bundle{Main: name, Files: map[string]string{name: string(body)}}, nil
	}
	var bundle workflows.Bundle
	if err := decode(body, &bundle); err != nil {
		return workflows.Bundle{}, enforcement.InvalidArgument.Refuse("%s To send a model's file as it is, add ?name=FILE.", refusals.From(err).Message)
	}
	return bundle, nil
}

func activate(c *call) (any, error) {
	var request struct {
		Version int `json:"version"`
	}
	if err := c.decode(&request); err != nil {
		return nil, err
	}
	if request.Version == 0 {
		return nil, enforcement.InvalidArgument.Refuse(`version is missing. Send the number that publishing gave, as in {"version": 2}.`)
	}
	return c.Published().Activate(c.ctx, c.Caller(), c.r.PathValue("id"), request.Version)
}

func deactivate(c *call) (any, error) {
	return c.Published().Activate(c.ctx, c.Caller(), c.r.PathValue("id"), 0)
}

type connector struct {
	Name        string             `json:"name"`
	Description string             `json:"description"`
	Schema      *jsonschema.Schema `json:"input_schema"`
}

func (g *gateway) listConnectors(c *call) (any, error) {
	var all []connector
	for _, operation := range g.service.Operations().All() {
		schema, err := operation.Schema()
		if err != nil {
			return nil, enforcement.Unavailable.Refuse("A connector has no valid schema: %v. Fix its input struct.", err)
		}
		all = append(all, connector{operation.Name, operation.Description, schema})
	}
	return pageOf(c, "connectors", all, func(c connector) string { return c.Name })
}
