package cmmn

import (
	"iter"

	"github.com/benbjohnson/immutable"
)

// ordered is a key of a table. The persistent map needs compare to return exactly -1, 0 or 1.
type ordered[K any] interface{ compare(K) int }

type order[K ordered[K]] struct{}

func (order[K]) Compare(a, b K) int { return a.compare(b) }

// table is a persistent sorted map whose zero value is empty. Modifying one does not affect its
// copies.
type table[K ordered[K], V any] struct{ m *immutable.SortedMap[K, V] }

func (t table[K, V]) lookup(key K) (value V, ok bool) {
	if t.m == nil {
		return value, false
	}
	return t.m.Get(key)
}

// get returns a key's value, or the zero value.
func (t table[K, V]) get(key K) V {
	value, _ := t.lookup(key)
	return value
}

func (t *table[K, V]) set(key K, value V) {
	if t.m == nil {
		t.m = immutable.NewSortedMap[K, V](order[K]{})
	}
	t.m = t.m.Set(key, value)
}

func (t *table[K, V]) remove(key K) {
	if t.m != nil {
		t.m = t.m.Delete(key)
	}
}

func (t table[K, V]) all() iter.Seq2[K, V] { return t.from(nil) }

// from yields the entries in order, beginning at the key first, or at the start if that is nil.
func (t table[K, V]) from(first *K) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		if t.m == nil {
			return
		}
		it := t.m.Iterator()
		if first != nil {
			it.Seek(*first)
		}
		for !it.Done() {
			if key, value, _ := it.Next(); !yield(key, value) {
				return
			}
		}
	}
}
