package diagram

import (
	"strings"

	"github.com/lockstep/lockstep/workflows/layout"
)

// iconPath returns an SVG path of about 16 by 16 around the origin, or "" for an unknown name.
func iconPath(name string) string {
	switch name {
	case "userTask", "humanTask", "userEventListener":
		return "M-3 -4a3 3 0 1 0 6 0a3 3 0 1 0 -6 0M-6 7v-2a6 4.5 0 0 1 12 0v2z"
	case "scriptTask":
		return "M-3 -4L-7 0L-3 4M3 -4L7 0L3 4"
	case "businessRuleTask", "decisionTask":
		return "M-7 -5H7V6H-7ZM-7 -2H7M-7 2H7M-3 -2V6"
	case "serviceTask":
		return "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0 -8 0M0 -4V-7M0 4V7M4 0H7M-4 0H-7M3 3L5 5M-3 3L-5 5M3 -3L5 -5M-3 -3L-5 -5"
	case "message", "sendTask", "receiveTask":
		return "M-8 -5H8V6H-8ZM-8 -5L0 1L8 -5"
	case "timer", "timerEventListener":
		return "M-9 0a9 9 0 1 0 18 0a9 9 0 1 0 -18 0M0 -6V0L4 2"
	case "error":
		return "M-8 8L-3 -8L3 1L8 -8L3 8L-3 -1Z"
	case "signal":
		return "M0 -9L8 6H-8Z"
	case "escalation":
		return "M0 -9L6 8L0 2L-6 8Z"
	case "conditional":
		return "M-6 -8H6V8H-6ZM-3 -4H3M-3 0H3M-3 4H3"
	case "link":
		return "M-8 -3H1V-7L8 0L1 7V3H-8Z"
	case "compensate":
		return "M-9 0L-1 -6V6ZM-1 0L7 -6V6Z"
	case "terminate", "inclusiveGateway":
		return "M-10 0a10 10 0 1 0 20 0a10 10 0 1 0 -20 0"
	case "cancel", "exclusiveGateway":
		return "M-7 -7L7 7M7 -7L-7 7"
	case "parallelGateway":
		return "M0 -10V10M-10 0H10"
	case "complexGateway":
		return "M0 -10V10M-10 0H10M-7 -7L7 7M7 -7L-7 7"
	case "multiple", "eventBasedGateway":
		return "M0 -9L9 -2L5 8H-5L-9 -2Z"
	case "parallelInstances":
		return "M-4 -5V5M0 -5V5M4 -5V5"
	case "sequentialInstances":
		return "M-5 -4H5M-5 0H5M-5 4H5"
	case "loop":
		return "M-3 4A5 5 0 1 1 3 4M-7 4H-3V0"
	case "adHoc":
		return "M-7 2Q-4 -5 0 0T7 -2"
	case "processTask":
		return "M-7 -5H3L8 0L3 5H-7L-2 0Z"
	case "caseTask":
		return "M-7 -3H7V6H-7ZM-6 -3L-4 -6H0L2 -3"
	case "required":
		return "M0 -6V2M0 5V5.5"
	case "manual":
		return "M-4 -5L5 0L-4 5Z"
	case "repeats":
		return "M-2 -5V5M2 -5V5M-5 -2H5M-5 2H5"
	case "autoComplete":
		return "M-4 -4H4V4H-4Z"
	case "table":
		return "M-12 -7H12V7H-12ZM-12 0H12M-4 -7V7M4 -7V7"
	case "collapsed":
		return "M-6 -6H6V6H-6ZM0 -3V3M-3 0H3"
	}
	return ""
}

func (c *canvas) icon(name string, at layout.Point, attributes string) {
	if path := iconPath(name); path != "" {
		c.printf(`<path transform="translate(%.6g %.6g)" d="%s" %s/>`, at.X, at.Y, path, attributes)
	}
}

const (
	thin   = `fill="none" stroke-width="1.2"`
	dashed = `stroke-dasharray="4 4"`
)

// shape draws one element, with its label, as an SVG group.
func (c *canvas) shape(s *layout.Shape) {
	if s.Item != nil || s.Class == layout.Criterion {
		c.caseShape(s)
		return
	}
	c.openGroup(s.ID, s.Kind, s.Name)
	switch middle := s.Centre(); s.Class {
	case layout.Task, layout.Subprocess:
		c.activity(s)
	case layout.Event:
		c.event(s)
	case layout.Gateway:
		c.diamond(s.Box, "")
		c.icon(s.Kind, middle, `fill="none" stroke-width="2.5"`)
	case layout.Pool:
		const band = 15
		c.rect(s.Box, 0, thin)
		if s.Upright {
			c.text(layout.Wrap(s.Name, s.W, 2), layout.Point{X: middle.X, Y: s.Y + band}, "middle", false)
		} else {
			c.text(layout.Wrap(s.Name, s.H, 2), layout.Point{X: s.X + band, Y: middle.Y}, "middle", true)
		}
	case layout.Artifact:
		c.artifact(s)
	}
	c.label(s.Label)
	c.printf("</g>\n")
}

func (c *canvas) diamond(b layout.Box, attributes string) {
	middle := b.Centre()
	c.printf(`<path d="M%.6g %.6gL%.6g %.6gL%.6[1]g %.6[5]gL%.6[6]g %.6[4]gZ" %[7]s/>`, middle.X, b.Y, b.X+b.W, middle.Y, b.Y+b.H, b.X, attributes)
}

// activity draws a task, a call or a subprocess.
func (c *canvas) activity(s *layout.Shape) {
	const corner, inset = 10, 13
	border := ""
	if s.Kind == "callActivity" {
		border = `stroke-width="3.5"`
	} else if s.Element.Attr("triggeredByEvent") == "true" {
		border = dashed
	}
	if s.Expanded {
		border += ` fill-opacity="0.35"`
	}
	c.rect(s.Box, corner, border)
	if s.Kind == "transaction" {
		c.rect(s.Grown(-3), corner-2, thin)
	}
	c.icon(s.Kind, layout.Point{X: s.X + inset, Y: s.Y + inset}, thin)
	if s.Expanded {
		c.text(layout.Wrap(s.Caption(), s.W-2*inset, 1), layout.Point{X: s.X + inset, Y: s.Y + inset + 2}, "start", false)
	} else {
		c.text(layout.Wrap(s.Caption(), s.W-corner, int(s.H/layout.LineHeight)), s.Centre(), "middle", false)
	}
	c.markers(s, markersOf(s))
}

// markers draws icons in a row along the bottom of a shape.
func (c *canvas) markers(s *layout.Shape, markers []string) {
	const spacing, above = 18, 10
	for i, marker := range markers {
		style := thin
		if marker == "autoComplete" {
			style = `fill="` + c.ink + `"`
		}
		c.icon(marker, layout.Point{X: s.Centre().X + (float64(i)-float64(len(markers)-1)/2)*spacing, Y: s.Y + s.H - above}, style)
	}
}

// markersOf returns the names of the icons that BPMN shows at the bottom of an activity.
func markersOf(s *layout.Shape) []string {
	var markers []string
	for _, child := range s.Element.Children {
		switch {
		case child.Name == "standardLoopCharacteristics":
			markers = append(markers, "loop")
		case child.Name == "multiInstanceLoopCharacteristics" && child.Attr("isSequential") == "true":
			markers = append(markers, "sequentialInstances")
		case child.Name == "multiInstanceLoopCharacteristics":
			markers = append(markers, "parallelInstances")
		}
	}
	if s.Element.Attr("isForCompensation") == "true" {
		markers = append(markers, "compensate")
	}
	if s.Class == layout.Subprocess && !s.Expanded {
		markers = append(markers, "collapsed")
	}
	if s.Kind == "adHocSubProcess" {
		markers = append(markers, "adHoc")
	}
	return markers
}

// event draws an event's circles and the icon of its trigger. Throwing events have filled icons.
func (c *canvas) event(s *layout.Shape) {
	middle := s.Centre()
	radius := min(s.W, s.H) / 2
	border := ""
	if s.Element.Attr("cancelActivity") == "false" || s.Element.Attr("isInterrupting") == "false" {
		border = dashed
	}
	switch s.Kind {
	case "startEvent":
		c.circle(middle, radius, border)
	case "endEvent":
		c.circle(middle, radius-1, `stroke-width="4"`)
	default:
		c.circle(middle, radius, border)
		c.circle(middle, radius-3, thin+" "+border)
	}
	style := thin
	if s.Kind == "endEvent" || s.Kind == "intermediateThrowEvent" {
		style = `fill="` + c.ink + `" fill-opacity="0.75" stroke-width="1.2"`
	}
	if len(s.Triggers) > 1 {
		c.icon("multiple", middle, style)
	} else if len(s.Triggers) == 1 {
		c.icon(s.Triggers[0], middle, style)
	}
}

// artifact draws a group, an annotation, a data store or a data object.
func (c *canvas) artifact(s *layout.Shape) {
	switch {
	case s.Kind == "group":
		c.rect(s.Box, 10, thin+` stroke-dasharray="8 4 1 4"`)
	case s.Kind == "textAnnotation":
		c.printf(`<path d="M%.6g %.6gh-10v%.6gh10" %s/>`, s.X+10, s.Y, s.H, thin)
		c.text(layout.Wrap(s.Name, s.W, int(s.H/layout.LineHeight)+1), layout.Point{X: s.X + 5, Y: s.Centre().Y}, "start", false)
	case strings.HasPrefix(s.Kind, "dataStore"):
		c.printf(`<path d="M%.6g %.6ga%.6g 7 0 0 1 %.6g 0v%.6ga%.6[3]g 7 0 0 1 -%.6[4]g 0zm0 0a%.6[3]g 7 0 0 0 %.6[4]g 0"/>`, s.X, s.Y+7, s.W/2, s.W, s.H-14)
	default:
		c.printf(`<path d="M%.6g %.6gh%.6gl10 10v%.6gH%.6[1]gz"/>`, s.X, s.Y, s.W-10, s.H-10)
	}
}
