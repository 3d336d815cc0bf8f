package layout

import (
	"cmp"
	"container/heap"
	"math"
	"slices"
)

// What a line pays, against one step along the lattice.
const (
	stepCost      = 2
	bendCost      = 9
	crossCost     = 16
	hugCost       = 1   // a step right beside a shape
	overlapCost   = 150 // a step along a line that has another start and another end
	sidePortCost  = 5
	wrongWayCost  = 12 // leaving on the left, or arriving on the right
	sharedOutCost = 6
)

// mostEffort bounds the search for all of a picture's lines. Those that are left after it get a plain elbow.
const mostEffort = 2_000_000

type effort struct{ left int }

// spot is a point of the lattice, or a direction on it.
type spot struct{ x, y int }

func (s spot) plus(o spot) spot { return spot{s.x + o.x, s.y + o.y} }
func (s spot) opposite() spot   { return spot{-s.x, -s.y} }
func (s spot) point() Point     { return Point{float64(s.x * pitch), float64(s.y * pitch)} }

var directions = [...]spot{{1, 0}, {0, 1}, {0, -1}, {-1, 0}}

// move is the arrival at a spot from a direction.
type move struct{ at, heading spot }

// port is where a line may meet a shape.
type port struct {
	border  Point
	outside spot // the first free spot
	facing  spot
	cost    int
}

// router finds, one line after another, the cheapest path on the lattice that touches no shape.
type router struct {
	blocked, beside map[spot]bool
	walls           map[spot]*Node // the borders of a case's stages, which only a line with an end inside may cross
	moves           map[move]*Edge
	spots           map[spot]*Edge
	latest          map[*Node][]Point // the last line that was found to each shape
	area            Box
	budget          *effort
	spent           int // on the lines so far
}

// route draws the flows. The order decides who gets the best way, so a small diagram tries two and keeps the cheaper.
func route(page *Picture, flows []*Edge, shapes map[*Node]*Shape, budget *effort) []*Line {
	const small = 200
	lines, cost := routeInOrder(page, flows, shapes, budget, true)
	if len(flows) <= small {
		if other, otherCost := routeInOrder(page, flows, shapes, budget, false); otherCost < cost && budget.left > 0 {
			return other
		}
	}
	return lines
}

func routeInOrder(page *Picture, flows []*Edge, shapes map[*Node]*Shape, budget *effort, backLast bool) ([]*Line, int) {
	r := &router{blocked: map[spot]bool{}, beside: map[spot]bool{}, walls: map[spot]*Node{}, moves: map[move]*Edge{}, spots: map[spot]*Edge{},
		latest: map[*Node][]Point{}, area: page.Bounds().Grown(8 * pitch), budget: budget}
	for _, shape := range page.Shapes {
		if shape.Expanded && shape.Item != nil {
			outline(shape.Box, 0, r.walls, shape.Node)
			continue
		}
		outline(shape.Box, 0, r.blocked, true)
		outline(shape.Box, 1, r.beside, true)
	}
	lines := make([]*Line, len(flows))
	for i, e := range flows {
		lines[i] = &Line{Edge: e}
	}
	// Straight and short lines choose first.
	awkwardness := func(line *Line) float64 {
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
	for _, line := range slices.SortedStableFunc(slices.Values(lines), func(a, b *Line) int { return cmp.Compare(awkwardness(a), awkwardness(b)) }) {
		line.Points = r.find(line.Edge, shapes[line.From], shapes[line.To])
	}
	return lines, r.spent
}

// isClear tells whether nothing stands between two shapes of one row.
func (r *router) isClear(left, right *Shape) bool {
	low, high := covered(left.Box)
	end, _ := covered(right.Box)
	at := spot{high.x + 1, (low.y + high.y) / 2}
	for at.x < end.x && !r.blocked[at] {
		at.x++
	}
	return at.x >= end.x
}

// covered gives the first and the last spot that a box covers or nearly touches.
func covered(b Box) (spot, spot) {
	b = b.Grown(pitch / 4)
	return spot{int(math.Ceil(b.X / pitch)), int(math.Ceil(b.Y / pitch))}, spot{int(math.Floor((b.X + b.W) / pitch)), int(math.Floor((b.Y + b.H) / pitch))}
}

func outline[T any](b Box, distance int, marks map[spot]T, mark T) {
	low, high := covered(b)
	low = low.plus(spot{-distance, -distance})
	high = high.plus(spot{distance, distance})
	for x := low.x; x <= high.x; x++ {
		marks[spot{x, low.y}], marks[spot{x, high.y}] = mark, mark
	}
	for y := low.y; y <= high.y; y++ {
		marks[spot{low.x, y}], marks[spot{high.x, y}] = mark, mark
	}
}

// opens tells whether a line may meet a shape on one side. What sits on a border is met from the side that the line's other end is on.
func opens(s *Shape, side spot, other *Node) bool {
	if s.Host == nil {
		return s.Item == nil || !slices.ContainsFunc(s.Item.Criteria, func(c *Node) bool { return c.outward() == side })
	}
	if other.Within(s.Host) {
		side = side.opposite()
	}
	return side == s.outward()
}

// outward is the side of its host that a boundary event or a criterion sits on.
func (n *Node) outward() spot {
	if n.Kind == Entry {
		return spot{-1, 0}
	}
	return spot{0, 1}
}

func (r *router) ports(s *Shape, wrongWay spot, other *Node) []port {
	low, high := covered(s.Box)
	middle := spot{(low.x + high.x) / 2, (low.y + high.y) / 2}
	offsets := []int{0}
	if s.Class <= Subprocess && s.Kind != "milestone" {
		offsets = []int{0, -2, 2, -1, 1}
	}
	var ports []port
	for _, offset := range offsets {
		x := middle.x + offset
		y := middle.y + offset
		for _, p := range []port{
			{Point{s.X + s.W, float64(y * pitch)}, spot{high.x + 1, y}, spot{1, 0}, 0},
			{Point{float64(x * pitch), s.Y + s.H}, spot{x, high.y + 1}, spot{0, 1}, 0},
			{Point{float64(x * pitch), s.Y}, spot{x, low.y - 1}, spot{0, -1}, 0},
			{Point{s.X, float64(y * pitch)}, spot{low.x - 1, y}, spot{-1, 0}, 0},
		} {
			if r.blocked[p.outside] || !opens(s, p.facing, other) || p.facing.x != 0 && offset*offset > 1 {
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

// toll is what a move costs for the lines that are there already. Lines may share their way from one start, or to one end.
func (r *router) toll(e *Edge, m move, turning bool) int {
	related := func(other *Edge) bool { return other.To == e.To || other.From == e.From }
	along := r.moves[m]
	against := r.moves[move{m.at.plus(m.heading.opposite()), m.heading.opposite()}]
	cost := 0
	if left := r.spots[m.at.plus(m.heading.opposite())]; turning && left != nil && !related(left) {
		cost += overlapCost // a corner on another line would look like a junction
	}
	switch met := r.spots[m.at]; {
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

// attempt is a path so far.
type attempt struct {
	move
	cost, estimate int
	before         *attempt
	border         Point // where it meets a shape, at its start and its end
	done           bool
}

type attempts []*attempt

func (a attempts) Len() int      { return len(a) }
func (a attempts) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a attempts) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(a[i].estimate, a[j].estimate), cmp.Compare(a[j].cost, a[i].cost)) < 0
}
func (a *attempts) Push(next any) { *a = append(*a, next.(*attempt)) }
func (a *attempts) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}

// find is an A* search from the ports of one shape to those of another, or to a trunk that leads there.
func (r *router) find(e *Edge, from, to *Shape) []Point {
	goals := r.ports(to, spot{1, 0}, from.Node)
	low, high := covered(to.Box)
	trunk := trunkOf(r.latest[e.To], from.Centre())
	if len(r.walls) > 0 { // which let some lines through and not others
		trunk = nil
	} else if trunk != nil {
		low = trunk.join.at
		high = trunk.join.at
	}
	open := new(attempts)
	best := map[move]int{}
	try := func(a *attempt) {
		if cost, tried := best[a.move]; a.done || !tried || a.cost < cost {
			a.estimate = a.cost + stepCost*(max(low.x-a.at.x, a.at.x-high.x, 0)+max(low.y-a.at.y, a.at.y-high.y, 0))
			best[a.move] = a.cost
			heap.Push(open, a)
		}
	}
	for _, p := range r.ports(from, spot{-1, 0}, to.Node) {
		if p.facing.x == 0 && to.X > from.X+from.W {
			p.cost += bendCost // leave the top and the bottom to the ways back
		}
		m := move{p.outside, p.facing}
		try(&attempt{move: m, cost: p.cost + r.toll(e, m, false), border: p.border})
	}
	for ; open.Len() > 0 && r.budget.left > 0; r.budget.left-- {
		a := heap.Pop(open).(*attempt)
		if a.done {
			r.latest[e.To] = r.keep(e, a)
			return r.latest[e.To]
		}
		if trunk != nil && a.move == trunk.join {
			points := r.keep(e, a)
			r.latest[e.To] = append(points[:len(points)-1], trunk.rest...)
			return r.latest[e.To]
		}
		if a.cost > best[a.move] {
			continue
		}
		for _, heading := range directions {
			next := attempt{move: move{a.at.plus(heading), heading}, cost: a.cost + stepCost, before: a}
			goal := slices.IndexFunc(goals, func(p port) bool { return p.outside == a.at && p.facing == heading.opposite() })
			wall := r.walls[next.at]
			shut := r.blocked[next.at] || wall != nil && !e.From.Within(wall) && !e.To.Within(wall)
			if heading == a.heading.opposite() || goal < 0 && (shut || r.area.Overlap(next.at.point().Around(1, 1)) == 0) {
				continue
			}
			next.cost += r.toll(e, next.move, heading != a.heading)
			if heading != a.heading {
				next.cost += bendCost
			}
			switch {
			case goal >= 0:
				next.cost = next.cost + goals[goal].cost
				next.border = goals[goal].border
				next.done = true
			case wall != nil:
				next.cost += crossCost
			case r.beside[next.at]:
				next.cost += hugCost
			}
			try(new(next))
		}
	}
	start := Point{from.X + from.W, from.Centre().Y}
	end := Point{to.X, to.Centre().Y}
	return slices.Compact([]Point{start, {start.X + pitch, start.Y}, {start.X + pitch, end.Y}, end})
}

// keep marks a path as taken, and returns its ends and corners.
func (r *router) keep(e *Edge, last *attempt) []Point {
	r.spent += last.cost
	points := []Point{last.border}
	for a := last; a != nil; a = a.before {
		r.moves[a.move] = cmp.Or(r.moves[a.move], e)
		r.spots[a.at] = cmp.Or(r.spots[a.at], e)
		if a.before == nil {
			points = append(points, a.border)
		} else if a.before.heading != a.heading {
			points = append(points, a.before.at.point())
		}
	}
	slices.Reverse(points)
	return points
}
