package layout

import (
	"math"
	"slices"
)

// A search costs as much as its line is long, and many lines may run the length of the page to one
// shape. So a long line searches only for the way onto the previous line to that shape, its trunk,
// and then follows that.
const (
	// longLine is how many steps of searching a trunk must save.
	longLine = 150
	// mergeRoom is how many steps a line gets to turn onto a trunk.
	mergeRoom = 20
)

// trunk is the longest straight segment of a line, from the point where another line may join it.
type trunk struct {
	join move
	rest []Point // from the segment's end to the line's end
}

func nearestGridPoint(p Point) gridPoint {
	return gridPoint{int(math.Round(p.X / pitch)), int(math.Round(p.Y / pitch))}
}

func (s gridPoint) stepsTo(o gridPoint) int { return max(s.x-o.x, o.x-s.x) + max(s.y-o.y, o.y-s.y) }

// trunkOf returns the trunk of line for another line that begins at start. It returns nil unless
// joining it saves at least longLine steps.
func trunkOf(line []Point, start Point) *trunk {
	longest := 0
	length := 0
	for i := 1; i < len(line); i++ {
		if steps := nearestGridPoint(line[i-1]).stepsTo(nearestGridPoint(line[i])); steps > length {
			longest = i
			length = steps
		}
	}
	if length < longLine {
		return nil
	}
	from := nearestGridPoint(line[longest-1])
	to := nearestGridPoint(line[longest])
	near := nearestGridPoint(start)
	heading := gridPoint{(to.x - from.x) / length, (to.y - from.y) / length}
	distance := max((near.x-from.x)*heading.x+(near.y-from.y)*heading.y, 0) + mergeRoom
	at := gridPoint{from.x + distance*heading.x, from.y + distance*heading.y}
	if length-distance < longLine+near.stepsTo(at) {
		return nil
	}
	return &trunk{move{at, heading}, slices.Clone(line[longest:])}
}
