package trust

import (
	"encoding/json"
	"os"
	"slices"
)

// This file stores the policies that a person has agreed to. They are apart from the trusted configs, because a person
// who trusted a config with a release that had no policy has not agreed to tests that run unasked.

const agreementsVersion = 1

// Agreement is the policy that a person agreed to along with the config of a digest.
type Agreement struct {
	Digest string `json:"digest"`
	Policy string `json:"policy"`
}

type agreementsFile struct {
	Version    int         `json:"version"`
	Agreements []Agreement `json:"agreements"`
}

// Agreements returns those stored under a key, which is a workspace's path or its repository's identity.
// A file that cannot be read counts as no agreement.
func Agreements(home, key string) []Agreement {
	data, _ := os.ReadFile(keyedPath(home, "policies", key))
	var file agreementsFile
	if json.Unmarshal(data, &file) != nil || file.Version != agreementsVersion {
		return nil
	}
	return file.Agreements
}

// Agree stores an agreement under a key.
func Agree(home, key string, agreement Agreement) error {
	all := slices.DeleteFunc(Agreements(home, key), func(earlier Agreement) bool { return earlier.Digest == agreement.Digest })
	all = append(all, agreement)
	return writeJSON(keyedPath(home, "policies", key), agreementsFile{Version: agreementsVersion, Agreements: all[max(0, len(all)-maxHistory):]})
}
