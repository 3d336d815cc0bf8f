// Package digest makes short keys for caches and comparisons.
package digest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// Of identifies plain data by its JSON, in 32 hexadecimal digits.
func Of(parts ...any) string {
	encoded, _ := json.Marshal(parts) // plain data always encodes
	return fmt.Sprintf("%.16x", sha256.Sum256(encoded))
}
