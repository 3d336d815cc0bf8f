package console

import (
	"fmt"
	"html/template"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/diagram"
	"github.com/lockstep/lockstep/workflows/engine"
)

// drawing is a workflow's diagram, or why it has none.
type drawing struct {
	SVG   template.HTML
	Error string
	style template.CSS
}

var svgSize = regexp.MustCompile(` width="(\d+)" height="(\d+)"`)

func draw(workflow *workflows.Workflow, marks diagram.Marks) drawing {
	svg, err := diagram.SVG(workflow, marks)
	if err != nil {
		return drawing{Error: err.Error()}
	}
	d := drawing{SVG: template.HTML(svg)} // package diagram escapes all that an author wrote
	if match := svgSize.FindStringSubmatch(svg); match != nil {
		// The diagram shrinks to fit, down to 70% so that it stays readable, and then scrolls.
		width, _ := strconv.Atoi(match[1])
		height, _ := strconv.Atoi(match[2])
		d.style = template.CSS(fmt.Sprintf(".drawing svg { min-width: %dpx; min-height: %dpx }", width*7/10, height*7/10))
	}
	return d
}

// route draws the elements that a session has visited and those that it waits at. It redraws only after a new derived row.
func (d *digest) route(state engine.State) drawing {
	if d.drawnAt == 0 || d.drawnAt != d.derived {
		marks := diagram.Marks{Visited: slices.Collect(maps.Keys(d.reached))}
		for wait := range state.Waits().Of() {
			if !wait.Optional {
				marks.Current = append(marks.Current, wait.ElementID)
			}
		}
		d.drawn = draw(d.workflow, marks)
		d.drawnAt = d.derived
	}
	return d.drawn
}
