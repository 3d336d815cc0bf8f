package layout

import (
	"maps"
	"math"
	"slices"
)

// Sizes, in pixels. The centre of every shape, and every corner of a line, lies on a lattice whose
// points are pitch apart.
const (
	pitch       = 20
	taskWidth   = 120
	taskHeight  = 80
	gatewaySize = 50
	eventSize   = 36
	columnGap   = 40
	rowGap      = 60
	padding     = 30 // inside a subprocess
	titleHeight = 20
)

// Automatic lays a process out in layers from left to right, with every subprocess expanded.
// It leaves out pools, lanes, data and annotations.
func Automatic(process *Node) *Picture {
	const margin = 40
	page := new(Picture)
	page.paste(layOutScope(process, &searchBudget{remaining: maxSearchSteps}), Point{margin, margin})
	return page
}

// layOutScope lays out a process or subprocess. It assigns each node a cell, sizes the columns and
// rows, routes the flows, places the labels, and finally pastes in the contents of the
// subprocesses.
func layOutScope(scope *Node, budget *searchBudget) *Picture {
	cells := assignCells(scope)
	page := new(Picture)
	shapes := map[*Node]*Shape{}
	insides := map[*Shape]*Picture{}
	widths := map[int]float64{}
	heights := map[int]float64{}
	gaps := map[int]float64{}
	for _, c := range cells {
		shape := newShape(c.node)
		if len(c.node.Children) > 0 {
			inside := layOutScope(c.node, budget)
			bounds := inside.Bounds()
			shape.W = max(shape.W, roundUp(bounds.W+2*padding, 2*pitch))
			shape.H = roundUp(bounds.H+2*padding+titleHeight, 2*pitch)
			shape.Expanded = true
			insides[shape] = inside
		}
		shapes[c.node] = shape
		page.Shapes = append(page.Shapes, shape)
		widths[c.column] = max(widths[c.column], shape.W, shape.Label.W)
		heights[c.row] = max(heights[c.row], shape.H)
		for _, n := range append([]*Node{c.node}, c.node.Boundaries...) {
			for _, e := range n.Out {
				gaps[c.column] = max(gaps[c.column], newLabel(e.Caption(), labelWidth).W-pitch)
			}
		}
	}
	xs := centres(widths, gaps, columnGap)
	ys := centres(heights, nil, rowGap)
	for _, c := range cells {
		shape := shapes[c.node]
		shape.Box = Point{xs[c.column], ys[c.row]}.Around(shape.W, shape.H)
		for i, n := range c.node.Boundaries {
			event := newShape(n)
			event.Box = Point{shape.X + shape.W - pitch - float64(i)*2*pitch, shape.Y + shape.H}.Around(eventSize, eventSize)
			shapes[n] = event
			page.Shapes = append(page.Shapes, event)
		}
	}
	page.Lines = route(page, scope.Flows, shapes, budget)
	placeLabels(page)
	for _, shape := range slices.Clone(page.Shapes) {
		if inside := insides[shape]; inside != nil {
			bounds := inside.Bounds()
			page.paste(inside, Point{math.Round(shape.X + (shape.W-bounds.W)/2), math.Round(shape.Y + (shape.H-bounds.H+titleHeight/2)/2)})
		}
	}
	return page
}

// newShape returns a node's shape with its default size and no position. A task grows to fit its
// boundary events.
func newShape(n *Node) *Shape {
	shape := &Shape{Node: n}
	switch n.Class {
	case Event:
		shape.W = eventSize
		shape.H = eventSize
		shape.Label = newLabel(n.Name, labelWidth)
	case Gateway:
		shape.W = gatewaySize
		shape.H = gatewaySize
		shape.Label = newLabel(n.Name, labelWidth)
	default:
		shape.W = max(taskWidth, float64(len(n.Boundaries)+1)*2*pitch)
		shape.H = taskHeight
	}
	return shape
}

func roundUp(value, unit float64) float64 { return math.Ceil(value/unit) * unit }

// centres returns the centre of each column or row, given their sizes, the gap between them, and
// extra room after some.
func centres(sizes, extra map[int]float64, gap float64) map[int]float64 {
	at := map[int]float64{}
	edge := 0.0
	for _, i := range slices.Sorted(maps.Keys(sizes)) {
		at[i] = roundUp(edge+sizes[i]/2, pitch)
		edge = at[i] + sizes[i]/2 + gap + extra[i]
	}
	return at
}
