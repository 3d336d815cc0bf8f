package keymap

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestEveryVersionAgreesWithAPlainMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var versions []Map[int64, int]
	var wanted []map[int64]int
	var m Map[int64, int]
	plain := map[int64]int{}
	for i := range 20_000 {
		key := random.Int64N(40) << random.IntN(58)
		if i%3 > 0 { // neighbours, over a few blocks
			key = random.Int64N(300)
		}
		if random.IntN(2) == 0 {
			m = m.Set(key, i)
			plain[key] = i
		} else {
			m = m.Delete(key)
			delete(plain, key)
		}
		if value, ok := m.Get(key); value != plain[key] || ok && value != i {
			t.Fatalf("step %d: %d has %d", i, key, value)
		}
		if i%200 == 0 {
			versions = append(versions, m)
			wanted = append(wanted, maps.Clone(plain))
		}
	}
	for i, version := range versions {
		var keys []int64
		for key := range version.All() {
			keys = append(keys, key)
		}
		if !slices.IsSorted(keys) || version.Len() != len(wanted[i]) || !maps.Equal(maps.Collect(version.All()), wanted[i]) {
			t.Fatalf("version %d has changed, or is out of order", i)
		}
	}
}
