package local

import (
	"bytes"
	"crypto/hmac"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/trace"
)

const sealFormat = 1

// sealFile is the content of .session-token. It lists the MACs of the snapshots that may be in session.json.
type sealFile struct {
	Format int      `json:"format"`
	MACs   []string `json:"macs"`
	// Seal is a MAC over the list.
	Seal string `json:"seal"`
}

// sealSnapshots returns a seal file that accepts each of the snapshots. The host writes it before a new
// snapshot, and lists the old snapshot too, so that the two files match whenever a crash happens.
func sealSnapshots(keys *trace.Keys, index string, snapshots ...[]byte) []byte {
	var macs []string
	for _, snapshot := range snapshots {
		macs = append(macs, snapshotMAC(keys, index, snapshot))
	}
	return encodeSeal(keys, index, macs)
}

// sealAccepts reports whether a seal file is unchanged, byte for byte, and lists the snapshot.
// An empty snapshot does not have to be listed.
func sealAccepts(keys *trace.Keys, index string, file, snapshot []byte) bool {
	var seal sealFile
	if json.Unmarshal(file, &seal) != nil || !hmac.Equal(file, encodeSeal(keys, index, seal.MACs)) {
		return false
	}
	if len(snapshot) == 0 {
		return true
	}
	mac := []byte(snapshotMAC(keys, index, snapshot))
	return slices.ContainsFunc(seal.MACs, func(listed string) bool { return hmac.Equal([]byte(listed), mac) })
}

func snapshotMAC(keys *trace.Keys, index string, snapshot []byte) string {
	return hex.EncodeToString(keys.MAC(trace.ForSeal, []byte("snapshot"), []byte(index), snapshot))
}

func encodeSeal(keys *trace.Keys, index string, macs []string) []byte {
	mac := keys.MAC(trace.ForSeal, []byte("list"), []byte(index), []byte(strings.Join(macs, " ")))
	var file bytes.Buffer
	_ = json.NewEncoder(&file).Encode(sealFile{Format: sealFormat, MACs: macs, Seal: hex.EncodeToString(mac)}) // Strings always encode.
	return file.Bytes()
}
