package layout

import (
	"math"
	"slices"
)

// A search costs as much as its line is long, and many lines may run the length of the page to one shape.
// So a long line looks only for the way onto the one before it, and follows that.
const (
	// longLine is how many steps of searching a trunk must save.
	longLine = 150
	// mergeRoom is how many steps a line gets to turn onto a trunk.
	mergeRoom = 20
)

// trunk is the longest stretch of a line, from where another may join it.
type trunk struct {
	join move
	rest []Point // from the stretch's end to the line's
}

func spotOf(p Point) spot { return spot{int(math.Round(p.X / pitch)), int(math.Round(p.Y / pitch))} }

func (s spot) stepsTo(o spot) int { return max(s.x-o.x, o.x-s.x) + max(s.y-o.y, o.y-s.y) }

// trunkOf returns nil unless the line passes near the start, with far to go.
func trunkOf(line []Point, start Point) *trunk {
	longest := 0
	length := 0
	for i := 1; i < len(line); i++ {
		if steps := spotOf(line[i-1]).stepsTo(spotOf(line[i])); steps > length {
			longest = i
			length = steps
		}
	}
	if length < longLine {
		return nil
	}
	from := spotOf(line[longest-1])
	to := spotOf(line[longest])
	near := spotOf(start)
	heading := spot{(to.x - from.x) / length, (to.y - from.y) / length}
	gone := max((near.x-from.x)*heading.x+(near.y-from.y)*heading.y, 0) + mergeRoom
	at := spot{from.x + gone*heading.x, from.y + gone*heading.y}
	if length-gone < longLine+near.stepsTo(at) {
		return nil
	}
	return &trunk{move{at, heading}, slices.Clone(line[longest:])}
}
