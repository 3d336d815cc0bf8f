package layout

import (
	"cmp"
	"container/heap"
	"math"
	"slices"
)

// The costs that the router minimises for each line.
const (
	stepCost      = 2
	bendCost      = 9
	crossCost     = 16
	adjacentCost  = 1   // a step right beside a shape
	overlapCost   = 150 // a step along a line that has another start and another end
	sidePortCost  = 5
	wrongWayCost  = 12 // leaving on the left, or arriving on the right
	sharedOutCost = 6
)

// maxSearchSteps limits the search for all of a picture's lines. The lines that remain after it get
// a plain elbow.
const maxSearchSteps = 2_000_000

// searchBudget counts down from maxSearchSteps.
type searchBudget struct{ remaining int }

// gridPoint is a point of the lattice, or a direction on it.
type gridPoint struct{ x, y int }

func (s gridPoint) plus(o gridPoint) gridPoint { return gridPoint{s.x + o.x, s.y + o.y} }
func (s gridPoint) opposite() gridPoint        { return gridPoint{-s.x, -s.y} }
func (s gridPoint) point() Point               { return Point{float64(s.x * pitch), float64(s.y * pitch)} }

var directions = [...]gridPoint{{1, 0}, {0, 1}, {0, -1}, {-1, 0}}

// move is the arrival at a grid point in a direction.
type move struct{ at, heading gridPoint }

// port is where a line may meet a shape.
type port struct {
	border  Point
	outside gridPoint // the first free grid point
	facing  gridPoint
	cost    int
}

// router finds, one line after another, the cheapest path on the lattice that touches no shape.
type router struct {
	blocked, adjacent map[gridPoint]bool
	walls             map[gridPoint]*Node // the borders of a case's stages, which only a line with an end inside may cross
	moves             map[move]*Edge      // the first line that made each move
	points            map[gridPoint]*Edge // the first line that passed each point
	latest            map[*Node][]Point   // the last line that was found to each shape
	area              Box
	budget            *searchBudget
	spent             int // the cost of the lines so far
}

// route returns a line for each flow. The order of routing decides which lines get the best paths,
// so for a small diagram it tries two orders and keeps the cheaper result.
func route(page *Picture, flows []*Edge, shapes map[*Node]*Shape, budget *searchBudget) []*Line {
	const small = 200
	lines, cost := routeInOrder(page, flows, shapes, budget, true)
	if len(flows) <= small {
		if other, otherCost := routeInOrder(page, flows, shapes, budget, false); otherCost < cost && budget.remaining > 0 {
			return other
		}
	}
	return lines
}

// routeInOrder routes the flows one at a time, and returns the lines and their total cost. If
// backLast is set, backward lines are routed last; otherwise long lines to end events are.
func routeInOrder(page *Picture, flows []*Edge, shapes map[*Node]*Shape, budget *searchBudget, backLast bool) ([]*Line, int) {
	r := &router{blocked: map[gridPoint]bool{}, adjacent: map[gridPoint]bool{}, walls: map[gridPoint]*Node{}, moves: map[move]*Edge{}, points: map[gridPoint]*Edge{},
		latest: map[*Node][]Point{}, area: page.Bounds().Grown(8 * pitch), budget: budget}
	for _, shape := range page.Shapes {
		if shape.Expanded && shape.Item != nil {
			markOutline(shape.Box, 0, r.walls, shape.Node)
			continue
		}
		markOutline(shape.Box, 0, r.blocked, true)
		markOutline(shape.Box, 1, r.adjacent, true)
	}
	lines := make([]*Line, len(flows))
	for i, e := range flows {
		lines[i] = &Line{Edge: e}
	}
	// Straight and short lines choose first.
	rank := func(line *Line) float64 {
		const last = 1e6
		from := shapes[line.From].Centre()
		to := shapes[line.To].Centre()
		span := Between(from, to)
		switch back := to.X <= from.X; {
		case !back && span.H == 0 && r.isClear(shapes[line.From], shapes[line.To]):
			return 0
		case back == backLast && (back || span.W > 2*taskWidth && line.From.Host == nil && line.To.Kind == "endEvent"):
			return 2*last + span.W + span.H
		case back:
			return last + span.W + span.H
		}
		return span.W + 3*span.H
	}
	for _, line := range slices.SortedStableFunc(slices.Values(lines), func(a, b *Line) int { return cmp.Compare(rank(a), rank(b)) }) {
		line.Points = r.findPath(line.Edge, shapes[line.From], shapes[line.To])
	}
	return lines, r.spent
}

// isClear reports whether nothing stands between two shapes of one row.
func (r *router) isClear(left, right *Shape) bool {
	low, high := gridBounds(left.Box)
	end, _ := gridBounds(right.Box)
	at := gridPoint{high.x + 1, (low.y + high.y) / 2}
	for at.x < end.x && !r.blocked[at] {
		at.x++
	}
	return at.x >= end.x
}

// gridBounds returns the top left and bottom right grid points that a box covers or nearly touches.
func gridBounds(b Box) (gridPoint, gridPoint) {
	b = b.Grown(pitch / 4)
	return gridPoint{int(math.Ceil(b.X / pitch)), int(math.Ceil(b.Y / pitch))}, gridPoint{int(math.Floor((b.X + b.W) / pitch)), int(math.Floor((b.Y + b.H) / pitch))}
}

// markOutline sets marks to mark for the grid points on a box's border, grown by distance.
func markOutline[T any](b Box, distance int, marks map[gridPoint]T, mark T) {
	low, high := gridBounds(b)
	low = low.plus(gridPoint{-distance, -distance})
	high = high.plus(gridPoint{distance, distance})
	for x := low.x; x <= high.x; x++ {
		marks[gridPoint{x, low.y}] = mark
		marks[gridPoint{x, high.y}] = mark
	}
	for y := low.y; y <= high.y; y++ {
		marks[gridPoint{low.x, y}] = mark
		marks[gridPoint{high.x, y}] = mark
	}
}

// canConnect reports whether a line from or to other may meet a shape on that side. A shape on its
// host's border is met from outside the host, or from inside if other is there.
func canConnect(s *Shape, side gridPoint, other *Node) bool {
	if s.Host == nil {
		return s.Item == nil || !slices.ContainsFunc(s.Item.Criteria, func(c *Node) bool { return c.outward() == side })
	}
	if other.Within(s.Host) {
		side = side.opposite()
	}
	return side == s.outward()
}

// outward returns the side of its host that a boundary event or a criterion sits on.
func (n *Node) outward() gridPoint {
	if n.Kind == Entry {
		return gridPoint{-1, 0}
	}
	return gridPoint{0, 1}
}

// ports returns the places where a line from or to other may meet a shape. Those off centre, and
// those that face wrongWay, cost more.
func (r *router) ports(s *Shape, wrongWay gridPoint, other *Node) []port {
	low, high := gridBounds(s.Box)
	middle := gridPoint{(low.x + high.x) / 2, (low.y + high.y) / 2}
	offsets := []int{0}
	if s.Class <= Subprocess && s.Kind != "milestone" {
		offsets = []int{0, -2, 2, -1, 1}
	}
	var ports []port
	for _, offset := range offsets {
		x := middle.x + offset
		y := middle.y + offset
		for _, p := range []port{
			{border: Point{s.X + s.W, float64(y * pitch)}, outside: gridPoint{high.x + 1, y}, facing: gridPoint{1, 0}},
			{border: Point{float64(x * pitch), s.Y + s.H}, outside: gridPoint{x, high.y + 1}, facing: gridPoint{0, 1}},
			{border: Point{float64(x * pitch), s.Y}, outside: gridPoint{x, low.y - 1}, facing: gridPoint{0, -1}},
			{border: Point{s.X, float64(y * pitch)}, outside: gridPoint{low.x - 1, y}, facing: gridPoint{-1, 0}},
		} {
			if r.blocked[p.outside] || !canConnect(s, p.facing, other) || p.facing.x != 0 && offset*offset > 1 {
				continue
			}
			if offset != 0 {
				p.cost += sidePortCost * (2 + p.facing.x*p.facing.x)
			}
			if p.facing == wrongWay {
				p.cost += wrongWayCost
			}
			ports = append(ports, p)
		}
	}
	return ports
}

// conflictCost returns what a move costs for crossing or overlapping the lines that are already
// routed. Lines with the same start or the same end may share their path.
func (r *router) conflictCost(e *Edge, m move, turning bool) int {
	related := func(other *Edge) bool { return other.To == e.To || other.From == e.From }
	along := r.moves[m]
	against := r.moves[move{m.at.plus(m.heading.opposite()), m.heading.opposite()}]
	cost := 0
	if left := r.points[m.at.plus(m.heading.opposite())]; turning && left != nil && !related(left) {
		cost += overlapCost // a corner on another line would look like a junction
	}
	switch met := r.points[m.at]; {
	case against != nil, r.moves[move{m.at, m.heading.opposite()}] != nil && met.To == e.To, along != nil && !related(along):
		cost += overlapCost
	case along != nil && along.To != e.To && e.Caption()+along.Caption() != "":
		cost += overlapCost / 2 // it would not be clear which label is whose
	case along != nil && along.To != e.To:
		cost += sharedOutCost
	case along == nil && met != nil && met.To != e.To:
		cost += crossCost
	}
	return cost
}

// partialPath is a state of the search: a path as far as its last move.
type partialPath struct {
	move
	cost, estimate int
	previous       *partialPath
	border         Point // where it meets a shape, at its start and its end
	done           bool
}

// pathQueue is a heap of paths, with the lowest estimate of the total cost first.
type pathQueue []*partialPath

func (a pathQueue) Len() int      { return len(a) }
func (a pathQueue) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a pathQueue) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(a[i].estimate, a[j].estimate), cmp.Compare(a[j].cost, a[i].cost)) < 0
}
func (a *pathQueue) Push(next any) { *a = append(*a, next.(*partialPath)) }
func (a *pathQueue) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}

// findPath returns the corners of the cheapest line for an edge. It is an A* search from the ports
// of one shape to those of another, or to a trunk that leads there. If the search fails or its
// budget runs out, it returns a plain elbow.
func (r *router) findPath(e *Edge, from, to *Shape) []Point {
	goals := r.ports(to, gridPoint{1, 0}, from.Node)
	low, high := gridBounds(to.Box)
	trunk := trunkOf(r.latest[e.To], from.Centre())
	if len(r.walls) > 0 { // which let some lines through and not others
		trunk = nil
	} else if trunk != nil {
		low = trunk.join.at
		high = trunk.join.at
	}
	open := new(pathQueue)
	best := map[move]int{}
	try := func(a *partialPath) {
		if cost, tried := best[a.move]; a.done || !tried || a.cost < cost {
			a.estimate = a.cost + stepCost*(max(low.x-a.at.x, a.at.x-high.x, 0)+max(low.y-a.at.y, a.at.y-high.y, 0))
			best[a.move] = a.cost
			heap.Push(open, a)
		}
	}
	for _, p := range r.ports(from, gridPoint{-1, 0}, to.Node) {
		if p.facing.x == 0 && to.X > from.X+from.W {
			p.cost += bendCost // leave the top and the bottom to backward lines
		}
		m := move{p.outside, p.facing}
		try(&partialPath{move: m, cost: p.cost + r.conflictCost(e, m, false), border: p.border})
	}
	for ; open.Len() > 0 && r.budget.remaining > 0; r.budget.remaining-- {
		a := heap.Pop(open).(*partialPath)
		if a.done {
			r.latest[e.To] = r.commitPath(e, a)
			return r.latest[e.To]
		}
		if trunk != nil && a.move == trunk.join {
			points := r.commitPath(e, a)
			r.latest[e.To] = append(points[:len(points)-1], trunk.rest...)
			return r.latest[e.To]
		}
		if a.cost > best[a.move] {
			continue
		}
		for _, heading := range directions {
			next := partialPath{move: move{a.at.plus(heading), heading}, cost: a.cost + stepCost, previous: a}
			goal := slices.IndexFunc(goals, func(p port) bool { return p.outside == a.at && p.facing == heading.opposite() })
			wall := r.walls[next.at]
			shut := r.blocked[next.at] || wall != nil && !e.From.Within(wall) && !e.To.Within(wall)
			if heading == a.heading.opposite() || goal < 0 && (shut || r.area.Overlap(next.at.point().Around(1, 1)) == 0) {
				continue
			}
			next.cost += r.conflictCost(e, next.move, heading != a.heading)
			if heading != a.heading {
				next.cost += bendCost
			}
			switch {
			case goal >= 0:
				next.cost += goals[goal].cost
				next.border = goals[goal].border
				next.done = true
			case wall != nil:
				next.cost += crossCost
			case r.adjacent[next.at]:
				next.cost += adjacentCost
			}
			try(new(next))
		}
	}
	start := Point{from.X + from.W, from.Centre().Y}
	end := Point{to.X, to.Centre().Y}
	return slices.Compact([]Point{start, {start.X + pitch, start.Y}, {start.X + pitch, end.Y}, end})
}

// commitPath marks a path as taken, and returns its ends and corners.
func (r *router) commitPath(e *Edge, last *partialPath) []Point {
	r.spent += last.cost
	points := []Point{last.border}
	for a := last; a != nil; a = a.previous {
		r.moves[a.move] = cmp.Or(r.moves[a.move], e)
		r.points[a.at] = cmp.Or(r.points[a.at], e)
		if a.previous == nil {
			points = append(points, a.border)
		} else if a.previous.heading != a.heading {
			points = append(points, a.previous.at.point())
		}
	}
	slices.Reverse(points)
	return points
}
