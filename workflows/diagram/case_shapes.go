package diagram

import (
	"strings"

	"github.com/lockstep/lockstep/workflows/layout"
)

// tabHeight is the height of the tab above a case plan model, which holds its name.
const tabHeight = 22

// caseShape draws an item or a criterion in CMMN's notation. Its rules and conditions show on hover.
func (c *canvas) caseShape(s *layout.Shape) {
	if s.Class == layout.Criterion {
		c.openGroup(s.ID, s.Kind, describeCriterion(s.Node))
		fill := c.fill
		if s.Kind == layout.Exit {
			fill = c.ink
		}
		c.diamond(s.Box, `fill="`+fill+`"`)
	} else {
		c.openGroup(s.ID, s.Kind, strings.Join(append([]string{s.Caption()}, describeRules(s.Item)...), "; "))
		c.item(s)
	}
	c.label(s.Label)
	c.printf("</g>\n")
}

// item draws a case's item with its name, its icon and its decorators.
func (c *canvas) item(s *layout.Shape) {
	const corner, inset = 10, 14
	border := ""
	name := s.Caption()
	if s.Item.Discretionary || s.Kind == "planFragment" {
		border = `stroke-dasharray="7 5"`
	}
	if s.Expanded {
		border += ` fill-opacity="0.2"`
	}
	switch middle := s.Centre(); {
	case s.Class == layout.Event:
		c.circle(middle, min(s.W, s.H)/2, "")
		c.circle(middle, min(s.W, s.H)/2-3, thin)
		c.icon(s.Kind, middle, thin)
		return
	case s.Parent == nil:
		lines := layout.Wrap(name, s.W-4*inset, 1)
		room := layout.Width(strings.Join(lines, "")) + corner
		c.printf(`<path d="M%.6g %.6gl12 -%dh%.6gl12 %[3]dz"/>`, s.X+corner, s.Y, tabHeight, room)
		c.text(lines, layout.Point{X: s.X + corner + 12 + room/2, Y: s.Y - tabHeight/2}, "middle", false)
		c.rect(s.Box, 0, border)
		name = ""
	case s.Kind == "stage":
		c.printf(`<path d="M%.6g %.6gh%.6gl12 12v%.6gl-12 12H%.6[1]gl-12 -12V%.6[5]gz" %s/>`, s.X+12, s.Y, s.W-24, s.H-24, s.Y+12, border)
	case s.Kind == "milestone":
		c.rect(s.Box, int(min(s.W, s.H)/2), border)
	default:
		c.rect(s.Box, corner, border)
		c.icon(s.Kind, layout.Point{X: s.X + inset, Y: s.Y + inset}, thin)
	}
	markers := decorators(s)
	middle := s.Centre()
	if len(markers) > 0 && s.Kind == "milestone" {
		middle.Y -= corner / 2
	}
	if s.Expanded {
		c.text(layout.Wrap(name, s.W-2*inset, 1), layout.Point{X: s.X + inset + 2, Y: s.Y + inset + 2}, "start", false)
	} else {
		c.text(layout.Wrap(name, s.W-2*corner, int(s.H/layout.LineHeight)), middle, "middle", false)
	}
	if s.Item.HasTable() {
		c.icon("table", layout.Point{X: s.X + s.W - 2*inset, Y: s.Y}, `stroke-width="1.2"`)
	}
	c.markers(s, markers)
}

// decorators returns the names of the icons that CMMN shows at the bottom of an item.
func decorators(s *layout.Shape) (names []string) {
	add := func(name string, shown bool) {
		if shown {
			names = append(names, name)
		}
	}
	add("required", s.Item.Required != nil)
	add("manual", s.Item.Manual != nil)
	add("repeats", s.Item.Repeats != nil)
	add("autoComplete", isAutoComplete(s.Item))
	add("collapsed", s.Class == layout.Subprocess && !s.Expanded)
	return names
}
