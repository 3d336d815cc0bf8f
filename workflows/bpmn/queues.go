package bpmn

import (
	"cmp"
	"iter"
	"strings"

	"github.com/benbjohnson/immutable"

	"github.com/lockstep/lockstep/workflows/engine"
)

// queues is a persistent set of named queues, each oldest first. The zero value is empty.
type queues[V any] struct {
	entries *immutable.SortedMap[queuePosition, V]
}

// queuePosition is the key of an entry in queues: the queue's name, and a key that orders the
// entries within it.
type queuePosition struct {
	queue string
	key   engine.Key
}

type queueOrder struct{}

func (queueOrder) Compare(a, b queuePosition) int {
	return cmp.Or(strings.Compare(a.queue, b.queue), cmp.Compare(a.key, b.key))
}

func (q *queues[V]) add(queue string, key engine.Key, value V) {
	if q.entries == nil {
		q.entries = immutable.NewSortedMap[queuePosition, V](queueOrder{})
	}
	q.entries = q.entries.Set(queuePosition{queue, key}, value)
}

func (q *queues[V]) remove(queue string, key engine.Key) {
	if q.entries != nil {
		q.entries = q.entries.Delete(queuePosition{queue, key})
	}
}

// size returns the number of entries in all queues.
func (q *queues[V]) size() int {
	if q.entries == nil {
		return 0
	}
	return q.entries.Len()
}

// all yields the entries that a queue has now. The caller may add and remove entries while it
// iterates.
func (q *queues[V]) all(queue string) iter.Seq2[engine.Key, V] {
	places := q.entries
	return func(yield func(engine.Key, V) bool) {
		if places == nil {
			return
		}
		it := places.Iterator()
		for it.Seek(queuePosition{queue: queue}); !it.Done(); {
			if at, value, _ := it.Next(); at.queue != queue || !yield(at.key, value) {
				return
			}
		}
	}
}

// oldest returns the first key in a queue, or 0 if it is empty.
func (q *queues[V]) oldest(queue string) engine.Key {
	for key := range q.all(queue) {
		return key
	}
	return 0
}

// sortedEntries yields the entries of a persistent map in order. A nil map is empty.
func sortedEntries[K, V any](m *immutable.SortedMap[K, V]) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		if m == nil {
			return
		}
		for it := m.Iterator(); !it.Done(); {
			if key, value, _ := it.Next(); !yield(key, value) {
				return
			}
		}
	}
}
