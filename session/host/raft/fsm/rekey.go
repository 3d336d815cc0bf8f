package fsm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"

	"go.etcd.io/bbolt"

	"github.com/lockstep/lockstep/session/host"
)

// RekeyEntry returns a log entry under the new keys, or nil if it does not verify under the old.
func RekeyEntry(data []byte, rekey host.Rekey) ([]byte, error) {
	e, err := decode(rekey.Old, data, false)
	if errors.Is(err, errBadMAC) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if e.op == opPut {
		kind, _, _ := strings.Cut(e.name, "/")
		e.value = rekey.Item(kind, e.value)
	}
	return e.encode(rekey.New), nil
}

// RekeyFile carries out a [host.Rekey] on a state machine's file, which must not be open.
func RekeyFile(path string, rekey host.Rekey) (err error) {
	db, err := openFile(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	for next := []byte{}; next != nil && err == nil; {
		err = db.Update(func(tx *bbolt.Tx) (err error) {
			next, err = rekeyBatch(tx, next, rekey)
			return err
		})
	}
	return err
}

// rekeyBatch rewrites one transaction's worth of values, starting at a key. It returns the next key, or nil at the end.
func rekeyBatch(tx *bbolt.Tx, from []byte, rekey host.Rekey) (next []byte, err error) {
	bucket := tx.Bucket(bucketName)
	if bucket == nil {
		return nil, nil
	}
	before := &State{keys: rekey.Old}
	after := &State{keys: rekey.New}
	// A cursor does not survive a write, so collect the new values first.
	updates := map[string][]byte{}
	cursor := bucket.Cursor()
	key, sealed := cursor.Seek(from)
	for size := 0; key != nil && size < maxPendingBytes; key, sealed = cursor.Next() {
		value, err := before.unseal(string(key), sealed)
		if err != nil {
			continue
		}
		value = rekeyValue(string(key), value, rekey)
		updates[string(key)] = append(value, after.mac(string(key), value)...)
		size += len(value)
	}
	next = bytes.Clone(key)
	for key, value := range updates {
		if err := bucket.Put([]byte(key), value); err != nil {
			return nil, err
		}
	}
	return next, nil
}

// rekeyValue returns a copy of a verified value, which differs only if it is an item that the replacement changes.
func rekeyValue(key string, value []byte, rekey host.Rekey) []byte {
	name, isItem := strings.CutPrefix(key, itemPrefix)
	if !isItem {
		return bytes.Clone(value)
	}
	kind, _, _ := strings.Cut(name, "/")
	fields := reader{rest: value}
	version := fields.number()
	return append(binary.AppendVarint(nil, version), rekey.Item(kind, fields.rest)...)
}
