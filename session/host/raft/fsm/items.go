package fsm

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/session/host"
)

const itemPrefix = "item/"

// item verifies and decodes a stored item, which is its version followed by its value.
func (s *State) item(name string, sealed []byte) (item host.Item, err error) {
	_, item.Key, _ = strings.Cut(name, "/")
	if sealed == nil {
		return item, nil
	}
	stored, damage := s.unseal(itemPrefix+name, sealed)
	if damage != nil {
		return item, fmt.Errorf("the item %s in %s is not what this Lockstep wrote", name, s.path)
	}
	fields := reader{rest: stored}
	item.Version = fields.number()
	item.Value = bytes.Clone(fields.rest)
	return item, nil
}

func (s *State) putItem(e entry) error {
	// Read the version even if the MAC is wrong, so that this node decides the same as the others.
	version, _ := binary.Varint(s.bucket.Get([]byte(itemPrefix + e.name)))
	switch {
	case version != e.version:
		return host.ErrConflict
	case e.op == opDelete:
		s.remove(itemPrefix + e.name)
	default:
		s.put(itemPrefix+e.name, append(binary.AppendVarint(nil, version+1), e.value...))
	}
	return nil
}

// Get implements [host.Items.Get] on this node's copy.
func (s *State) Get(kind, key string) (item host.Item, err error) {
	err = s.withLock(func() error {
		item, err = s.item(kind+"/"+key, s.bucket.Get([]byte(itemPrefix+kind+"/"+key)))
		return err
	})
	return item, err
}

// All implements [host.Items.All] on this node's copy.
func (s *State) All(kind string) (items []host.Item, err error) {
	var damage error
	err = s.scan(itemPrefix+kind+"/", "", func(key string, sealed []byte) bool {
		var item host.Item
		item, damage = s.item(kind+"/"+key, sealed)
		items = append(items, item)
		return damage == nil
	})
	err = cmp.Or(err, damage)
	if err != nil {
		return nil, err
	}
	return items, nil
}

// Kinds implements [host.Items.Kinds] on this node's copy.
func (s *State) Kinds() (kinds []string, err error) {
	err = s.scan(itemPrefix, "", func(name string, _ []byte) bool {
		if kind, _, _ := strings.Cut(name, "/"); kind != removedNodes && kind != erasures && (len(kinds) == 0 || kinds[len(kinds)-1] != kind) {
			kinds = append(kinds, kind)
		}
		return true
	})
	return kinds, err
}
