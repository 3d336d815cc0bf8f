// Package keymap is a persistent map for keys that come from a counter.
//
// It is a radix tree with eight children to a node, and no node with only one. Eight
// neighbouring keys share a leaf, so the collector has few objects to visit. A
// change copies a few hundred bytes, where a general sorted map copies kilobytes:
// that is what keeps an event's cost level among thousands of open activities. The
// block of keys that was last added to or taken from is kept out of the tree, so
// that a run of neighbouring keys costs the same in a map of any size.
//
// This package is not part of the promised API.
package keymap

import (
	"iter"
	"math/bits"
)

const (
	digitBits = 3
	width     = 1 << digitBits
	blockBits = 2 * digitBits
)

// Map is ordered by key; a negative key comes after the others. The zero value is empty, and no method changes its receiver.
type Map[K ~int64, V any] struct {
	root *node[V]
	near *node[V] // all the keys of one block, which root then lacks
	size int
}

// node holds the keys that agree with its own above their lowest span bits. A leaf has values, and a span of one digit.
type node[V any] struct {
	children *[width]*node[V]
	values   *[width]V
	key      uint64
	span     uint8
	present  uint8 // a bit for each of its values
}

// leaf makes a node and its values in one allocation.
func leaf[V any](key uint64, present uint8, values *[width]V) *node[V] {
	both := &struct {
		node   node[V]
		values [width]V
	}{node[V]{key: key, span: digitBits, present: present}, *values}
	both.node.values = &both.values
	return &both.node
}

// fork makes a node and its children in one allocation.
func fork[V any](key uint64, span uint8, children *[width]*node[V]) *node[V] {
	both := &struct {
		node     node[V]
		children [width]*node[V]
	}{node[V]{key: key, span: span}, *children}
	both.node.children = &both.children
	return &both.node
}

func (n *node[V]) covers(key uint64) bool { return n != nil && (n.key^key)>>n.span == 0 }

func (n *node[V]) digit(key uint64) uint64 { return key >> (n.span - digitBits) % width }

// Len is the number of entries.
func (m Map[K, V]) Len() int { return m.size }

// Get returns a key's value, and whether it has one.
func (m Map[K, V]) Get(key K) (value V, ok bool) {
	if n := m.leafOf(uint64(key)); n.has(uint64(key)) {
		return n.values[uint64(key)%width], true
	}
	return value, false
}

func (m *Map[K, V]) leafOf(key uint64) *node[V] {
	if m.isNear(key) {
		return m.near.find(key, digitBits)
	}
	return m.root.find(key, digitBits)
}

func bit(key uint64) uint8 { return 1 << (key % width) }

// has is for the key's leaf, which may be nil.
func (n *node[V]) has(key uint64) bool { return n != nil && n.present&bit(key) != 0 }

// find returns the node that holds all the keys which agree with this one above their lowest span bits.
func (n *node[V]) find(key uint64, span uint8) *node[V] {
	for n.covers(key) && n.span > span {
		n = n.children[n.digit(key)]
	}
	if n == nil || n.span > span || (n.key^key)>>span != 0 {
		return nil
	}
	return n
}

func (m *Map[K, V]) isNear(key uint64) bool { return m.near != nil && (m.near.key^key)>>blockBits == 0 }

// approach makes a key's block the near one.
func (m *Map[K, V]) approach(key uint64) {
	if m.isNear(key) {
		return
	}
	if m.near != nil {
		m.root = m.root.with(m.near)
	}
	m.near = m.root.find(key, blockBits)
	if m.near != nil {
		m.root = m.root.without(key, blockBits)
	}
}

// Set returns the map with a key's value set.
func (m Map[K, V]) Set(key K, value V) Map[K, V] {
	at := uint64(key)
	var changed *node[V]
	old := m.leafOf(at)
	if old == nil {
		changed = leaf(at, bit(at), new([width]V))
	} else {
		changed = leaf(at, old.present|bit(at), old.values)
	}
	changed.values[at%width] = value
	if !old.has(at) {
		m.size++
		m.approach(at)
	} else if !m.isNear(at) {
		m.root = m.root.with(changed)
		return m
	}
	m.near = m.near.with(changed)
	return m
}

// with adds or replaces a leaf, or adds a block of which the tree has no key.
func (n *node[V]) with(added *node[V]) *node[V] {
	switch {
	case n == nil || n.values != nil && n.covers(added.key):
		return added
	case !n.covers(added.key):
		digits := (bits.Len64(n.key^added.key) + digitBits - 1) / digitBits
		above := fork(added.key, uint8(digits*digitBits), new([width]*node[V]))
		above.children[above.digit(n.key)], above.children[above.digit(added.key)] = n, added
		return above
	}
	changed := fork(n.key, n.span, n.children)
	i := n.digit(added.key)
	changed.children[i] = n.children[i].with(added)
	return changed
}

// Delete returns the map without a key.
func (m Map[K, V]) Delete(key K) Map[K, V] {
	at := uint64(key)
	old := m.leafOf(at)
	if !old.has(at) {
		return m
	}
	m.size--
	m.approach(at)
	if old.present == bit(at) {
		m.near = m.near.without(at, digitBits)
		return m
	}
	var none V
	changed := leaf(at, old.present&^bit(at), old.values)
	changed.values[at%width] = none
	m.near = m.near.with(changed)
	return m
}

func (n *node[V]) without(key uint64, span uint8) *node[V] {
	if n.span <= span {
		return nil
	}
	children := *n.children
	i := n.digit(key)
	children[i] = children[i].without(key, span)
	var only *node[V]
	for _, child := range children {
		if child != nil && only != nil {
			return fork(n.key, n.span, &children)
		} else if child != nil {
			only = child
		}
	}
	return only
}

// All yields the entries in order.
func (m Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		near := m.near
		inOrder := func(key K, value V) bool {
			if block := near; block != nil && block.key < uint64(key) {
				near = nil
				if !walk(block, yield) {
					return false
				}
			}
			return yield(key, value)
		}
		if walk(m.root, inOrder) {
			walk(near, yield)
		}
	}
}

func walk[K ~int64, V any](n *node[V], yield func(K, V) bool) bool {
	if n == nil {
		return true
	}
	if n.values != nil {
		for i, value := range n.values {
			if key := n.key&^(width-1) | uint64(i); n.has(key) && !yield(K(key), value) {
				return false
			}
		}
		return true
	}
	for _, child := range n.children {
		if !walk(child, yield) {
			return false
		}
	}
	return true
}
