package console

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/server/layout"
	"github.com/lockstep/lockstep/server/middleware"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/publish"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/catalog"
)

// maxVersions limits the table of a model's versions to the latest ones.
const maxVersions = 50

// listedWorkflow is a workflow that new sessions can run, or that has been published, or both.
type listedWorkflow struct {
	ID, Title, Description, Declared string
	Origin                           string
	HidesBundled                     bool
	Model                            *publish.Model
}

func originOf(entry catalog.Entry) string {
	if strings.HasPrefix(entry.Source, catalog.Bundled) {
		return "bundled"
	}
	return "file"
}

func listWorkflows(w http.ResponseWriter, r *http.Request) error {
	listing, err := middleware.Scope(r).Catalog(r.Context())
	if err != nil {
		return err
	}
	models, err := middleware.Scope(r).Published().Models(r.Context())
	if err != nil {
		return err
	}
	byID := map[string]*listedWorkflow{}
	for _, entry := range listing.Entries {
		byID[entry.ID()] = &listedWorkflow{ID: entry.ID(), Title: entry.Title, Description: entry.Description, Declared: entry.Version, Origin: originOf(entry),
			HidesBundled: entry.HidesBundled()}
	}
	for _, model := range models {
		byID[model.ID] = cmp.Or(byID[model.ID], &listedWorkflow{ID: model.ID, Title: model.Versions[len(model.Versions)-1].Title})
		byID[model.ID].Model = model
	}
	return show(w, r, layout.Page{Title: "Workflows", Section: layout.Workflows}, "workflows", map[string]any{"Broken": listing.Broken,
		"Workflows": slices.SortedFunc(maps.Values(byID), func(a, b *listedWorkflow) int { return cmp.Compare(a.ID, b.ID) })})
}

type workflowPage struct {
	*workflows.Workflow
	// DiagramSource says which version or file of the workflow is drawn.
	DiagramSource string
	// EditURL opens that version in the modeller. It is "" if the modeller cannot open it.
	EditURL  string
	Drawing  drawing
	Model    *publish.Model
	Versions []publish.Version
	Stats    workflowStats
	Caller   auth.Caller
}

func (c *console) showWorkflow(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	scope := middleware.Scope(r)
	id := r.PathValue("id")
	p := workflowPage{Caller: scope.Caller()}
	var err error
	p.Model, err = scope.Published().Model(ctx, id)
	if err != nil && refusals.From(err).Code != enforcement.NotFound.Name {
		return err
	}
	p.Stats, err = c.statsOf(ctx, scope, id)
	if err != nil {
		return err
	}
	if err := p.loadWorkflow(r); err != nil {
		return err
	}
	if p.Model != nil {
		for i := len(p.Model.Versions) - 1; i >= 0; i-- {
			if version := p.Model.Versions[i]; len(p.Versions) < maxVersions || version.Number == p.Model.Active {
				p.Versions = append(p.Versions, version)
			}
		}
	}
	p.Drawing = draw(p.Workflow, p.Stats.marks)
	return show(w, r, layout.Page{Title: cmp.Or(p.Title, p.ID()), Section: layout.Workflows, Style: p.Drawing.style}, "workflow", p)
}

// loadWorkflow finds the workflow to draw: the requested version, or what a new session would run, or else whatever is known
// by the id.
func (p *workflowPage) loadWorkflow(r *http.Request) error {
	ctx := r.Context()
	scope := middleware.Scope(r)
	id := r.PathValue("id")
	version, _ := strconv.Atoi(r.FormValue("version"))
	if version == 0 && p.Model != nil {
		version = p.Model.Active
	}
	if version == 0 {
		switch entry, err := scope.Workflow(ctx, id); {
		case err == nil:
			p.Workflow = entry.Workflow
			p.DiagramSource = entry.Source
			p.EditURL = layout.Modeller + "?workflow=" + url.QueryEscape(id)
			return nil
		case p.Model != nil:
			version = len(p.Model.Versions)
		case p.Stats.latest != nil:
			p.Workflow = p.Stats.latest
			p.DiagramSource = "As its latest session pinned it"
			return nil
		default:
			return err
		}
	}
	var err error
	p.Workflow, err = scope.Published().Version(ctx, id, version)
	p.DiagramSource = "Version " + strconv.Itoa(version)
	p.EditURL = layout.Modeller + "?workflow=" + url.QueryEscape(id) + "&version=" + strconv.Itoa(version)
	return err
}

func activateVersion(w http.ResponseWriter, r *http.Request) error {
	version, err := strconv.Atoi(r.PostFormValue("version"))
	if err != nil {
		return enforcement.InvalidArgument.Refuse("This form names no version. Go back, and pick one.")
	}
	_, err = middleware.Scope(r).Published().Activate(r.Context(), middleware.Scope(r).Caller(), r.PathValue("id"), version)
	return redirectOnSuccess(w, r, layout.Workflows+"/"+url.PathEscape(r.PathValue("id"))+"#versions", err)
}
