package layout

import "math"

// obstacles holds what a label should keep clear of, by strip of the page so that a long diagram stays quick.
type obstacles map[int][]Box

const (
	stripWidth = 200
	// mostObstacles bounds the work for one label, in a diagram so tall that one strip holds thousands.
	mostObstacles = 1000
)

func strips(b Box) (int, int) {
	return int(math.Floor(b.X / stripWidth)), int(math.Floor((b.X + b.W) / stripWidth))
}

func (o obstacles) add(b Box) {
	for i, last := strips(b); i <= last; i++ {
		o[i] = append(o[i], b)
	}
}

// settle puts a label at the first of the places that is free, or else at the one that is most so.
func (o obstacles) settle(label *Label, places []Point) {
	least := math.Inf(1)
	for _, place := range places {
		box := Box{math.Round(place.X), math.Round(place.Y), label.W, label.H}
		overlap := 0.0
		for i, last := strips(box); i <= last; i++ {
			for _, obstacle := range o[i][:min(len(o[i]), mostObstacles)] {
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
			taken.settle(&shape.Label, around(shape.Box, shape.Label.Box))
		}
	}
	for _, line := range page.Lines {
		line.Label = newLabel(line.Caption(), labelWidth)
		if line.Label.Lines != nil {
			taken.settle(&line.Label, along(line.Points, line.Label.Box))
		}
	}
}

// offset is the space between a label and what it names.
const offset = 5

// around lists places for a label's top left corner beside a shape, the best first.
func around(shape, label Box) []Point {
	middle := shape.Centre()
	below := shape.Y + shape.H + offset
	above := shape.Y - offset - label.H
	return []Point{
		{middle.X - label.W/2, below}, {middle.X - label.W/2, above}, {shape.X + shape.W + offset, middle.Y - label.H/2},
		{middle.X + offset, below}, {middle.X - offset - label.W, below}, {middle.X + offset, above}, {middle.X - offset - label.W, above},
		{shape.X - label.W, middle.Y - offset - label.H}, {shape.X - label.W, middle.Y + offset},
	}
}

// along lists places beside a line, from its start: a condition is read where the ways part.
func along(points []Point, label Box) []Point {
	const stride, mostPlaces = 10, 200
	var places []Point
	for i, from := range points[:len(points)-1] {
		to := points[i+1]
		span := Between(from, to)
		for gone := float64(stride); gone < span.W+span.H && len(places) < mostPlaces; gone += stride {
			switch {
			case to.X > from.X:
				places = append(places, Point{from.X + gone - offset, from.Y - offset - label.H}, Point{from.X + gone - offset, from.Y + offset})
			case to.X < from.X:
				places = append(places, Point{from.X - gone - label.W, from.Y - offset - label.H}, Point{from.X - gone - label.W, from.Y + offset})
			case to.Y > from.Y:
				places = append(places, Point{from.X + offset, from.Y + gone}, Point{from.X - offset - label.W, from.Y + gone})
			default:
				places = append(places, Point{from.X + offset, from.Y - gone - label.H}, Point{from.X - offset - label.W, from.Y - gone - label.H})
			}
		}
	}
	return append(places, points[0])
}
