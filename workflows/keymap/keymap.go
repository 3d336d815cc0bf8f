// Package keymap is a persistent map for keys that come from a counter.
//
// The engines keep tokens and waits in it. No method modifies a map: Set and Delete return a new
// one that shares most of its nodes with the old one.
//
// It is a radix tree in which a node has up to eight children, and never only one. Eight
// neighbouring keys share a leaf, so the garbage collector has few objects to visit. An update
// copies a few hundred bytes, where a general sorted map copies kilobytes. That keeps the cost of
// an event constant among thousands of open activities.
//
// The block of 64 keys in which a key was last added or deleted is the hot block. It is kept
// outside the tree, so that a run of updates to neighbouring keys costs the same in a map of any size.
//
// This package is not part of the promised API.
package keymap

import (
	"iter"
	"math/bits"
)

const (
	digitBits = 3              // the bits of a key that one level of the tree consumes
	width     = 1 << digitBits // the children of a branch, or the values of a leaf
	blockBits = 2 * digitBits  // keys that differ only in these low bits are in one block
)

// Map is a persistent map that is ordered by key; negative keys come last. The zero value is empty,
// and no exported method modifies its receiver.
type Map[K ~int64, V any] struct {
	root *node[V]
	hot  *node[V] // all the keys of the hot block, which are absent from root
	size int
}

// node is a branch (with children) or a leaf (with values). It holds the keys that equal its key in
// all but their lowest span bits. A leaf's span is one digit.
type node[V any] struct {
	children *[width]*node[V]
	values   *[width]V
	key      uint64
	span     uint8
	present  uint8 // in a leaf, one bit for each value that is set
}

// newLeaf returns a leaf with a copy of the values. The node and its values share one allocation.
func newLeaf[V any](key uint64, present uint8, values *[width]V) *node[V] {
	both := &struct {
		node   node[V]
		values [width]V
	}{node[V]{key: key, span: digitBits, present: present}, *values}
	both.node.values = &both.values
	return &both.node
}

// newBranch returns a branch with a copy of the children. The node and its children share one
// allocation.
func newBranch[V any](key uint64, span uint8, children *[width]*node[V]) *node[V] {
	both := &struct {
		node     node[V]
		children [width]*node[V]
	}{node[V]{key: key, span: span}, *children}
	both.node.children = &both.children
	return &both.node
}

// covers reports whether the key belongs under n, which may be nil.
func (n *node[V]) covers(key uint64) bool { return n != nil && (n.key^key)>>n.span == 0 }

// childIndex returns the index of the child that the key belongs under.
func (n *node[V]) childIndex(key uint64) uint64 { return key >> (n.span - digitBits) % width }

// Len returns the number of entries.
func (m Map[K, V]) Len() int { return m.size }

// Get returns a key's value, and whether it has one.
func (m Map[K, V]) Get(key K) (value V, ok bool) {
	if n := m.leafOf(uint64(key)); n.has(uint64(key)) {
		return n.values[uint64(key)%width], true
	}
	return value, false
}

// leafOf returns the leaf that would hold the key, or nil if there is none.
func (m *Map[K, V]) leafOf(key uint64) *node[V] {
	if m.isHot(key) {
		return m.hot.find(key, digitBits)
	}
	return m.root.find(key, digitBits)
}

// presenceBit returns the key's bit in the field present of its leaf.
func presenceBit(key uint64) uint8 { return 1 << (key % width) }

// has reports whether the leaf n, which may be nil, holds a value for the key.
func (n *node[V]) has(key uint64) bool { return n != nil && n.present&presenceBit(key) != 0 }

// find returns the subtree that holds every key that equals key in all but its lowest span bits, or
// nil if there is no such key.
func (n *node[V]) find(key uint64, span uint8) *node[V] {
	for n.covers(key) && n.span > span {
		n = n.children[n.childIndex(key)]
	}
	if n == nil || n.span > span || (n.key^key)>>span != 0 {
		return nil
	}
	return n
}

func (m *Map[K, V]) isHot(key uint64) bool { return m.hot != nil && (m.hot.key^key)>>blockBits == 0 }

// makeHot makes the key's block the hot one, and puts the previous hot block back into the tree.
func (m *Map[K, V]) makeHot(key uint64) {
	if m.isHot(key) {
		return
	}
	if m.hot != nil {
		m.root = m.root.with(m.hot)
	}
	m.hot = m.root.find(key, blockBits)
	if m.hot != nil {
		m.root = m.root.without(key, blockBits)
	}
}

// Set returns the map with a key's value set.
func (m Map[K, V]) Set(key K, value V) Map[K, V] {
	at := uint64(key)
	var changed *node[V]
	old := m.leafOf(at)
	if old == nil {
		changed = newLeaf(at, presenceBit(at), new([width]V))
	} else {
		changed = newLeaf(at, old.present|presenceBit(at), old.values)
	}
	changed.values[at%width] = value
	if !old.has(at) {
		m.size++
		m.makeHot(at)
	} else if !m.isHot(at) {
		m.root = m.root.with(changed)
		return m
	}
	m.hot = m.hot.with(changed)
	return m
}

// with returns a copy of the tree in which a leaf is added or replaced. It can also add a block, if
// the tree holds none of that block's keys.
func (n *node[V]) with(added *node[V]) *node[V] {
	switch {
	case n == nil || n.values != nil && n.covers(added.key):
		return added
	case !n.covers(added.key):
		digits := (bits.Len64(n.key^added.key) + digitBits - 1) / digitBits
		parent := newBranch(added.key, uint8(digits*digitBits), new([width]*node[V]))
		parent.children[parent.childIndex(n.key)] = n
		parent.children[parent.childIndex(added.key)] = added
		return parent
	}
	changed := newBranch(n.key, n.span, n.children)
	i := n.childIndex(added.key)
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
	m.makeHot(at)
	if old.present == presenceBit(at) {
		m.hot = m.hot.without(at, digitBits)
		return m
	}
	var none V
	changed := newLeaf(at, old.present&^presenceBit(at), old.values)
	changed.values[at%width] = none
	m.hot = m.hot.with(changed)
	return m
}

// without returns a copy of the tree without the subtree that [node.find] returns for the same
// arguments, which must exist. A branch that is left with one child is replaced by that child.
func (n *node[V]) without(key uint64, span uint8) *node[V] {
	if n.span <= span {
		return nil
	}
	children := *n.children
	i := n.childIndex(key)
	children[i] = children[i].without(key, span)
	var only *node[V]
	for _, child := range children {
		if child == nil {
			continue
		}
		if only != nil {
			return newBranch(n.key, n.span, &children)
		}
		only = child
	}
	return only
}

// All yields the entries in order.
func (m Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		// The hot block is yielded just before the first key of the tree that follows it.
		pending := m.hot
		inOrder := func(key K, value V) bool {
			if block := pending; block != nil && block.key < uint64(key) {
				pending = nil
				if !walk(block, yield) {
					return false
				}
			}
			return yield(key, value)
		}
		if walk(m.root, inOrder) {
			walk(pending, yield)
		}
	}
}

// walk yields the entries under n in order. It returns false if yield stopped it.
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
