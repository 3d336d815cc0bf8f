package layout

import "math"

// obstacles holds the boxes that a label should avoid. They are indexed by vertical strip of the
// page, so that a long diagram stays fast.
type obstacles map[int][]Box

const (
	stripWidth = 200
	// maxObstacles bounds the work for one label, in a diagram so tall that one strip holds thousands.
	maxObstacles = 1000
)

// strips returns the first and the last strip that a box touches.
func strips(b Box) (int, int) {
	return int(math.Floor(b.X / stripWidth)), int(math.Floor((b.X + b.W) / stripWidth))
}

func (o obstacles) add(b Box) {
	for i, last := strips(b); i <= last; i++ {
		o[i] = append(o[i], b)
	}
}

// placeLabel puts a label at the first of the places that is free, or else at the one with the
// least overlap. The label then becomes an obstacle.
func (o obstacles) placeLabel(label *Label, places []Point) {
	least := math.Inf(1)
	for _, place := range places {
		box := Box{math.Round(place.X), math.Round(place.Y), label.W, label.H}
		overlap := 0.0
		for i, last := strips(box); i <= last; i++ {
			for _, obstacle := range o[i][:min(len(o[i]), maxObstacles)] {
				overlap += box.Overlap(obstacle)
			}
		}
		if overlap < least {
			least = overlap
			label.Box = box
		}
		if overlap == 0 {
			break
		}
	}
	o.add(label.Grown(2))
}

// placeLabels positions the labels of a page's shapes and then those of its lines, avoiding what is
// drawn already.
func placeLabels(page *Picture) {
	const clearance = 3
	taken := obstacles{}
	for _, shape := range page.Shapes {
		taken.add(shape.Grown(clearance))
	}
	for _, line := range page.Lines {
		if line.Default {
			taken.add(line.Points[0].Around(24, 24)) // its slash
		}
		for i := range line.Points[1:] {
			taken.add(Between(line.Points[i], line.Points[i+1]).Grown(clearance))
		}
	}
	for _, shape := range page.Shapes {
		if shape.Label.Lines != nil {
			taken.placeLabel(&shape.Label, placesAround(shape.Box, shape.Label.Box))
		}
	}
	for _, line := range page.Lines {
		line.Label = newLabel(line.Caption(), labelWidth)
		if line.Label.Lines != nil {
			taken.placeLabel(&line.Label, placesAlong(line.Points, line.Label.Box))
		}
	}
}

// labelGap is the space between a label and what it names.
const labelGap = 5

// placesAround returns candidates for a label's top left corner beside a shape, the best first.
func placesAround(shape, label Box) []Point {
	middle := shape.Centre()
	below := shape.Y + shape.H + labelGap
	above := shape.Y - labelGap - label.H
	return []Point{
		{middle.X - label.W/2, below}, {middle.X - label.W/2, above}, {shape.X + shape.W + labelGap, middle.Y - label.H/2},
		{middle.X + labelGap, below}, {middle.X - labelGap - label.W, below}, {middle.X + labelGap, above}, {middle.X - labelGap - label.W, above},
		{shape.X - label.W, middle.Y - labelGap - label.H}, {shape.X - label.W, middle.Y + labelGap},
	}
}

// placesAlong returns candidates for a label's top left corner beside a line. They begin at its
// start, since a condition is read where the flows split.
func placesAlong(points []Point, label Box) []Point {
	const stride, maxPlaces = 10, 200
	var places []Point
	for i, from := range points[:len(points)-1] {
		to := points[i+1]
		span := Between(from, to)
		for distance := float64(stride); distance < span.W+span.H && len(places) < maxPlaces; distance += stride {
			switch {
			case to.X > from.X:
				places = append(places, Point{from.X + distance - labelGap, from.Y - labelGap - label.H}, Point{from.X + distance - labelGap, from.Y + labelGap})
			case to.X < from.X:
				places = append(places, Point{from.X - distance - label.W, from.Y - labelGap - label.H}, Point{from.X - distance - label.W, from.Y + labelGap})
			case to.Y > from.Y:
				places = append(places, Point{from.X + labelGap, from.Y + distance}, Point{from.X - labelGap - label.W, from.Y + distance})
			default:
				places = append(places, Point{from.X + labelGap, from.Y - distance - label.H}, Point{from.X - labelGap - label.W, from.Y - distance - label.H})
			}
		}
	}
	return append(places, points[0])
}
