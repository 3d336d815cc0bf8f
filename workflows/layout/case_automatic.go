package layout

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

const (
	unit            = 2 * pitch // a shape whose sides are multiples of it has its middle and its border on the lattice
	criterionWidth  = 20
	criterionHeight = 28
	minRowWidth     = 4 * (taskWidth + unit) // of the items that no sentry links
)

// block is the picture of an item with its criteria and its contents. The item's own shape comes
// first.
type block struct {
	Picture
	w, h        float64 // the size of its cell, in which its shape is centred
	left, below float64 // room for labels
}

// moveTo moves the block so that the top left of its cell is at corner.
func (b *block) moveTo(corner Point) {
	centre := b.Shapes[0].Centre()
	b.shift(corner.X+b.w/2-centre.X, corner.Y+b.h/2-centre.Y)
}

// AutomaticCase lays a case out with every stage expanded. In each stage, the items that sentries
// link run from left to right, and the others stand in rows below them.
func AutomaticCase(plan *Node) *Picture {
	page := &newBlock(plan).Picture
	shapes := map[*Node]*Shape{}
	// Lines and labels may lie in a stage, but must keep off its name, and labels off its border.
	var links []*Edge
	lineObstacles := new(Picture)
	labelObstacles := new(Picture)
	for _, shape := range page.Shapes {
		shapes[shape.Node] = shape
		links = append(links, slices.DeleteFunc(slices.Clone(shape.In), func(e *Edge) bool { return !hasLine(e) })...)
		lineObstacles.Shapes = append(lineObstacles.Shapes, shape)
		if !shape.Expanded {
			labelObstacles.Shapes = append(labelObstacles.Shapes, shape)
			continue
		}
		title := &Shape{Node: new(Node), Box: Box{shape.X, shape.Y, min(Width(shape.Caption())+unit, shape.W), titleHeight}}
		lineObstacles.Shapes = append(lineObstacles.Shapes, title)
		labelObstacles.Shapes = append(labelObstacles.Shapes, title)
		for _, side := range [...]Box{{shape.X, shape.Y, shape.W, 0}, {shape.X, shape.Y + shape.H, shape.W, 0}, {shape.X, shape.Y, 0, shape.H}, {shape.X + shape.W, shape.Y, 0, shape.H}} {
			labelObstacles.Shapes = append(labelObstacles.Shapes, &Shape{Box: side})
		}
		if shape.Label.Lines != nil {
			shape.Label.X = shape.X
			shape.Label.Y = shape.Y + shape.H + labelGap
			labelObstacles.Shapes = append(labelObstacles.Shapes, &Shape{Box: shape.Label.Box})
		}
	}
	page.Lines = route(lineObstacles, links, shapes, &searchBudget{remaining: maxSearchSteps})
	labelObstacles.Lines = page.Lines
	placeLabels(labelObstacles)
	return page
}

// hasLine reports whether an on-part is drawn as a line. One that listens to its own item, or to a
// stage around it, is named in the criterion's label instead.
func hasLine(e *Edge) bool { return e.From != e.To.Host && !e.To.Host.Within(e.From) }

// newBlock lays out an item with its contents and its criteria, at the origin.
func newBlock(n *Node) *block {
	shape := &Shape{Node: n, Box: Box{W: taskWidth, H: taskHeight}}
	b := &block{Picture: Picture{Shapes: []*Shape{shape}}}
	switch {
	case n.Class == Event:
		shape.W = unit
		shape.H = unit
		shape.Label = newLabel(cmp.Or(n.Name, n.ID), labelWidth)
	case n.Class == Artifact:
		shape.W = eventSize
		shape.H = gatewaySize
		shape.Label = newLabel(cmp.Or(n.Name, n.ID), labelWidth)
	case n.Kind == "milestone":
		shape.H = unit
	case len(n.Children) > 0:
		shape.Expanded = true
		shape.W, shape.H = b.placeChildren(n)
	}
	if n.Item != nil {
		if len(n.Item.Applies) > 0 {
			shape.Label = newLabel("if "+strings.Join(n.Item.Applies, " and "), taskWidth+pitch)
		}
		b.addCriteria(shape)
	}
	b.w = roundUp(max(shape.W, shape.Label.W-pitch), unit)
	b.h = roundUp(shape.H, unit)
	b.below = max(b.below, roundUp(shape.Label.H, pitch))
	return b
}

// addCriteria places the entry criteria on an item's left side and the exit criteria on its bottom.
// The shape grows to hold them.
func (b *block) addCriteria(shape *Shape) {
	var entries, exits []*Shape
	for _, n := range shape.Item.Criteria {
		var terms []string
		for _, e := range n.In {
			if !hasLine(e) {
				terms = append(terms, e.DescribeEvent())
			} else if n.Kind == Entry {
				b.left = max(b.left, roundUp(Width(e.Name), pitch)-unit)
			}
		}
		if n.Name != "" {
			terms = append(terms, "if "+n.Name)
		}
		criterion := &Shape{Node: n, Label: newLabel(strings.Join(terms, ", "), labelWidth)}
		b.Shapes = append(b.Shapes, criterion)
		if n.Kind == Entry {
			entries = append(entries, criterion)
			b.left = max(b.left, roundUp(criterion.Label.W, pitch))
		} else {
			exits = append(exits, criterion)
			b.below = max(b.below, roundUp(criterion.Label.H+pitch, pitch))
		}
	}
	shape.H = max(shape.H, float64(len(entries))*unit)
	for i, criterion := range entries {
		criterion.Box = Point{0, shape.H/2 + float64(2*i-len(entries)+1)*pitch}.Around(criterionWidth, criterionHeight)
	}
	if shape.Class != Event || len(exits) > 1 {
		shape.W = max(shape.W, float64(len(exits)+2)*unit)
	}
	for i, criterion := range exits {
		criterion.Box = Point{shape.W - pitch - float64(i)*unit, shape.H}.Around(criterionWidth, criterionHeight)
	}
}

// placeChildren places a stage's items, the linked ones in a grid and the others in rows below it.
// It returns the size that they need.
func (b *block) placeChildren(stage *Node) (w, h float64) {
	scope, unlinked := stageAsProcess(stage)
	right, bottom := b.placeInGrid(scope)
	right, bottom = b.placeInRows(unlinked, right, bottom)
	return roundUp(right+unit, unit), roundUp(bottom, unit)
}

// The margins inside a stage.
const (
	stageLeft = unit
	stageTop  = unit + pitch
)

// addChild moves an item's block to a corner, and adds its shapes.
func (b *block) addChild(inner *block, corner Point) {
	inner.moveTo(corner)
	b.Shapes = append(b.Shapes, inner.Shapes...)
}

// placeInGrid places the items of a scope from stageAsProcess in columns and rows. It returns the
// right edge of the grid, and the top of the free space below it.
func (b *block) placeInGrid(scope *Node) (right, bottom float64) {
	blocks := map[*cell]*block{}
	widths := map[int]float64{}
	heights := map[int]float64{}
	before := map[int]float64{}
	after := map[int]float64{}
	cells := assignCells(scope)
	firstRow := 0
	lastRow := -1
	lastColumn := -1
	for _, c := range cells {
		inner := newBlock(c.node.Parent)
		blocks[c] = inner
		firstRow = min(firstRow, c.row)
		lastRow = max(lastRow, c.row)
		lastColumn = max(lastColumn, c.column)
		widths[c.column] = max(widths[c.column], inner.w)
		before[c.column] = max(before[c.column], inner.left)
		heights[c.row] = max(heights[c.row], inner.h)
		after[c.row] = max(after[c.row], inner.below)
	}
	xs := map[int]float64{}
	ys := map[int]float64{}
	x := float64(stageLeft)
	for column := 0; column <= lastColumn; column++ {
		xs[column] = x + before[column]
		right = xs[column] + widths[column]
		x = right + 2*unit
	}
	y := float64(stageTop)
	for row := firstRow; row <= lastRow; row++ {
		ys[row] = y
		y = y + heights[row] + after[row] + unit
	}
	for _, c := range cells {
		b.addChild(blocks[c], Point{xs[c.column], ys[c.row] + (heights[c.row]-blocks[c].h)/2})
	}
	return right, y
}

// placeInRows places items from left to right, starting at top, and wraps them into rows at least
// as wide as the grid above. It returns the right and bottom edges of the stage's contents.
func (b *block) placeInRows(items []*Node, gridRight, top float64) (right, bottom float64) {
	limit := stageLeft + max(gridRight, minRowWidth, math.Sqrt(float64(len(items)))*(taskWidth+unit))
	right = gridRight
	x := float64(stageLeft)
	y := top
	rowHeight := 0.0
	for _, n := range items {
		inner := newBlock(n)
		if x > stageLeft && x+inner.left+inner.w > limit {
			x = stageLeft
			y += rowHeight
			rowHeight = 0
		}
		b.addChild(inner, Point{x + inner.left, y})
		x = x + inner.left + inner.w + unit
		rowHeight = max(rowHeight, inner.h+inner.below+unit)
		right = max(right, x-unit)
	}
	return right, y + rowHeight
}

// stageAsProcess returns a stage in the form of a process, for [assignCells]. Each node is a proxy
// for the item that is its Parent. Each flow stands for an on-part between two items, or between
// their contents. Items with no such flow are returned separately.
func stageAsProcess(stage *Node) (scope *Node, unlinked []*Node) {
	scope = new(Node)
	proxies := map[*Node]*Node{}
	for _, n := range stage.Children {
		proxies[n] = &Node{Parent: n}
	}
	var link func(from, n *Node)
	link = func(from, n *Node) {
		for _, e := range n.Out {
			target := e.To.Host
			for target != nil && target.Parent != stage {
				target = target.Parent
			}
			if to := proxies[target]; to != nil && to != from {
				flow := &Edge{From: from, To: to}
				from.Out = append(from.Out, flow)
				to.In = append(to.In, flow)
				scope.Flows = append(scope.Flows, flow)
			}
		}
		for _, inner := range n.Children {
			link(from, inner)
		}
	}
	for _, n := range stage.Children {
		link(proxies[n], n)
	}
	for _, n := range stage.Children {
		if proxy := proxies[n]; len(proxy.In)+len(proxy.Out) > 0 {
			scope.Children = append(scope.Children, proxy)
		} else {
			unlinked = append(unlinked, n)
		}
	}
	return scope, unlinked
}
