package diagram

import (
	"cmp"
	"fmt"
	"html"
	"math"
	"strings"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/layout"
)

type colours struct{ ink, fill string }

var (
	plainColours      = colours{"#2b3440", "#ffffff"}
	checkpointColours = colours{"#2b3440", "#eef2fb"}
	visitedColours    = colours{"#1a7f37", "#dcf5e3"}
	currentColours    = colours{"#b35900", "#ffe9b8"}
)

const textColour = "#1b222b"

// SVG draws a workflow with its file's own layout or, where that is missing or
// incomplete, with an automatic one. Each element is a g with its id in
// data-element-id, and with the class visited or current if it is marked. The
// drawing has no script, style sheet, link or id, so it can stand inside any page.
func SVG(workflow *workflows.Workflow, marks Marks) (string, error) {
	graph, process, err := read(workflow)
	if err != nil {
		return "", err
	}
	drawn := graph.Drawn
	automatic := layout.Automatic
	margin := 20.0
	if process.Item != nil {
		drawn = graph.DrawnCase
		automatic = layout.AutomaticCase
		margin += tabHeight
	}
	picture := drawn(process)
	if picture == nil {
		picture = automatic(process)
	}
	page := picture.Bounds().Grown(margin)
	c := &canvas{states: marks.states()}
	c.printf(`<svg xmlns="http://www.w3.org/2000/svg" role="img" width="%.0f" height="%.0f" viewBox="%.0f %.0f %.0[1]f %.0[2]f" `, page.W, page.H, page.X, page.Y)
	c.printf(`font-family="Helvetica, Arial, sans-serif" font-size="%d" stroke-linejoin="round" stroke-linecap="round">`+"\n", layout.FontSize)
	c.printf("<title>%s</title>", html.EscapeString(workflow.Title))
	c.rect(page, 0, `fill="#ffffff"`)
	c.printf("\n")
	for _, shape := range picture.Shapes {
		c.shape(shape)
	}
	// Lines may overlap, so the marked ones are drawn last.
	for _, state := range [...]string{"", visited, current} {
		for _, line := range picture.Lines {
			if c.states[line.ID] == state {
				c.line(line)
			}
		}
	}
	c.printf("</svg>\n")
	return c.String(), nil
}

// canvas builds the text of an SVG drawing. Its colours are those of the element being drawn.
type canvas struct {
	strings.Builder
	states map[string]string
	colours
}

func (c *canvas) printf(format string, args ...any) { fmt.Fprintf(c, format, args...) }

// openGroup starts an element's group, and selects its colours. The title shows on hover, with the
// text that a label may have cut short.
func (c *canvas) openGroup(id, kind, title string) {
	c.colours = plainColours
	switch {
	case c.states[id] == current:
		c.colours = currentColours
	case c.states[id] == visited:
		c.colours = visitedColours
	case kind == "userTask", kind == "humanTask":
		c.colours = checkpointColours
	}
	c.printf(`<g data-element-id="%s" class="%s" stroke="%s" fill="%s" stroke-width="1.5"><title>%s</title>`,
		html.EscapeString(id), html.EscapeString(strings.TrimSpace(kind+" "+c.states[id])), c.ink, c.fill, html.EscapeString(cmp.Or(title, id)))
}

func (c *canvas) rect(b layout.Box, radius int, attributes string) {
	c.printf(`<rect x="%.6g" y="%.6g" width="%.6g" height="%.6g" rx="%d" %s/>`, b.X, b.Y, b.W, b.H, radius, attributes)
}

func (c *canvas) circle(at layout.Point, radius float64, attributes string) {
	c.printf(`<circle cx="%.6g" cy="%.6g" r="%.4g" %s/>`, at.X, at.Y, max(radius, 1), attributes)
}

// text draws lines that are centred vertically on a point. If upward is set, it rotates them to
// read upward.
func (c *canvas) text(lines []string, at layout.Point, anchor string, upward bool) {
	const baseline = 4
	rotation := ""
	if upward {
		rotation = fmt.Sprintf(` transform="rotate(-90 %.6g %.6g)"`, at.X, at.Y)
	}
	for i, line := range lines {
		y := at.Y + baseline + (float64(i)-float64(len(lines)-1)/2)*layout.LineHeight
		c.printf(`<text x="%.1f" y="%.1f" text-anchor="%s" stroke="none" fill="%s"%s>%s</text>`, at.X, y, anchor, textColour, rotation, html.EscapeString(line))
	}
}

func (c *canvas) label(label layout.Label) { c.text(label.Lines, label.Centre(), "middle", false) }

// line draws a flow or an association, with its arrowhead and its label.
func (c *canvas) line(line *layout.Line) {
	c.openGroup(line.ID, line.Kind, cmp.Or(line.Condition, line.Name, line.Event))
	c.printf(`<polyline fill="none" points="`)
	for _, point := range line.Points {
		c.printf("%.6g,%.6g ", point.X, point.Y)
	}
	switch line.Kind {
	case "sequenceFlow":
		c.printf(`"/>`)
	case "messageFlow":
		c.printf(`" stroke-dasharray="7 5"/>`)
	case layout.OnPart:
		c.printf(`" stroke-dasharray="9 4 1 4 1 4"/>`)
	default:
		c.printf(`" stroke-dasharray="1 4"/>`)
	}
	last := len(line.Points) - 1
	if line.Kind == "sequenceFlow" {
		c.rotatedPath(line.Points[last], line.Points[last-1], "M1 0L9 -3.5V3.5Z", c.ink)
	} else if line.Kind != "association" && line.Kind != layout.OnPart {
		c.rotatedPath(line.Points[last], line.Points[last-1], "M1 0L9 -3.5V3.5Z", c.fill)
	}
	if line.Default {
		c.rotatedPath(line.Points[0], line.Points[1], "M5 5L11 -5", "none")
	}
	c.label(line.Label)
	c.printf("</g>\n")
}

// rotatedPath draws a path at a point, rotated so that its x axis points toward another.
func (c *canvas) rotatedPath(at, toward layout.Point, path, fill string) {
	c.printf(`<path transform="translate(%.6g %.6g) rotate(%.0f)" d="%s" fill="%s"/>`,
		at.X, at.Y, math.Atan2(toward.Y-at.Y, toward.X-at.X)*180/math.Pi, path, fill)
}
