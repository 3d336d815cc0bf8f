package layout

import (
	"strings"
	"unicode"
)

// Point is a place on the page, in pixels from the top left.
type Point struct{ X, Y float64 }

// Box is a rectangle.
type Box struct{ X, Y, W, H float64 }

// Centre returns the middle of the box.
func (b Box) Centre() Point { return Point{b.X + b.W/2, b.Y + b.H/2} }

// Overlap returns the area that two boxes share.
func (b Box) Overlap(o Box) float64 {
	return max(min(b.X+b.W, o.X+o.W)-max(b.X, o.X), 0) * max(min(b.Y+b.H, o.Y+o.H)-max(b.Y, o.Y), 0)
}

// Grown returns the box with a margin around it.
func (b Box) Grown(margin float64) Box {
	return Box{b.X - margin, b.Y - margin, b.W + 2*margin, b.H + 2*margin}
}

// Around returns the box of that size whose centre is the point.
func (p Point) Around(w, h float64) Box { return Box{p.X - w/2, p.Y - h/2, w, h} }

// Between returns the box that has two points as opposite corners.
func Between(a, b Point) Box {
	return Box{min(a.X, b.X), min(a.Y, b.Y), max(a.X-b.X, b.X-a.X), max(a.Y-b.Y, b.Y-a.Y)}
}

// Label is text that stands by itself. It has no lines if there is nothing to say.
type Label struct {
	Box
	Lines []string
}

// Shape is a node in its place.
type Shape struct {
	*Node
	Box
	Label    Label // of an event, a gateway or data; other shapes hold their text
	Expanded bool
	Upright  bool // a pool or a lane with its name on top
}

// Line is an edge in its place.
type Line struct {
	*Edge
	Points []Point
	Label  Label
}

// Picture is a diagram. A shape comes after those that hold it.
type Picture struct {
	Shapes []*Shape
	Lines  []*Line
}

// Bounds returns the smallest box around the whole picture.
func (p *Picture) Bounds() Box {
	var all Box
	first := true
	include := func(b Box) {
		if first {
			all = b
			first = false
		}
		all = Between(Point{min(all.X, b.X), min(all.Y, b.Y)}, Point{max(all.X+all.W, b.X+b.W), max(all.Y+all.H, b.Y+b.H)})
	}
	for _, shape := range p.Shapes {
		include(shape.Box)
		if shape.Label.Lines != nil {
			include(shape.Label.Box)
		}
	}
	for _, line := range p.Lines {
		for _, point := range line.Points {
			include(point.Around(0, 0))
		}
		if line.Label.Lines != nil {
			include(line.Label.Box)
		}
	}
	return all
}

// paste adds the contents of another picture, which it moves so that the top left of its bounds is
// at the point.
func (p *Picture) paste(other *Picture, at Point) {
	bounds := other.Bounds()
	other.shift(at.X-bounds.X, at.Y-bounds.Y)
	p.Shapes = append(p.Shapes, other.Shapes...)
	p.Lines = append(p.Lines, other.Lines...)
}

// shift moves everything in the picture.
func (p *Picture) shift(dx, dy float64) {
	move := func(b *Box) {
		b.X += dx
		b.Y += dy
	}
	for _, shape := range p.Shapes {
		move(&shape.Box)
		move(&shape.Label.Box)
	}
	for _, line := range p.Lines {
		move(&line.Label.Box)
		for i, point := range line.Points {
			line.Points[i] = Point{point.X + dx, point.Y + dy}
		}
	}
}

// appendBelow adds another picture below this one.
func (p *Picture) appendBelow(other *Picture) {
	const gap = 60
	bounds := p.Bounds()
	p.paste(other, Point{bounds.X, bounds.Y + bounds.H + gap})
}

// Text is set in a sans-serif face of this size.
const (
	FontSize   = 12
	LineHeight = 14
)

// Width estimates text's width from the proportions of Helvetica and Arial.
func Width(text string) float64 {
	total := 0.0
	for _, r := range text {
		switch {
		case strings.ContainsRune(` iljtfI.,:;!|'"()[]/-r`, r):
			total += 0.32
		case r >= 0x2E80: // East Asian scripts and emoji
			total += 1.05
		case strings.ContainsRune("mwMW@%", r):
			total += 0.88
		case unicode.IsUpper(r):
			total += 0.7
		default:
			total += 0.57
		}
	}
	return total * FontSize
}

// Wrap breaks text into lines no wider than limit, and truncates it with an ellipsis after
// maxLines.
func Wrap(text string, limit float64, maxLines int) []string {
	var lines []string
	for rest := []rune(text); len(rest) > 0; {
		end := 0
		lastBreak := 0
		used := 0.0
		for ; end < len(rest); end++ {
			if rest[end] == ' ' || end > 0 && strings.ContainsRune("-_", rest[end-1]) {
				lastBreak = end
			}
			used += Width(string(rest[end]))
			if used > limit && end > 0 {
				break
			}
		}
		if end < len(rest) && len(lines) >= maxLines-1 {
			return append(lines, string(rest[:max(end-2, 1)])+"…")
		}
		if end < len(rest) && lastBreak > 0 {
			end = lastBreak
		}
		lines = append(lines, string(rest[:end]))
		for rest = rest[end:]; len(rest) > 0 && rest[0] == ' '; {
			rest = rest[1:]
		}
	}
	return lines
}

// labelWidth is the widest that a label is made.
const labelWidth = 110

// newLabel returns a label, without a position, whose text is wrapped to that width.
func newLabel(text string, limit float64) Label {
	const maxLines = 4
	label := Label{Lines: Wrap(text, limit, maxLines)}
	for _, line := range label.Lines {
		label.W = max(label.W, Width(line))
		label.H += LineHeight
	}
	return label
}
