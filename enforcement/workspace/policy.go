package workspace

import (
	"fmt"

	"github.com/lockstep/lockstep/enforcement/workspace/checkout"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/trust"
)

// AgreeToPolicy records that a person has agreed to the policy of the config that they were shown, which may be nil.
func AgreeToPolicy(home, dir string, shown *config.Config) error {
	dir, err := realPath(dir)
	if err != nil {
		return err
	}
	agreement := trust.Agreement{Policy: string(shown.Policy())}
	if shown != nil {
		agreement.Digest = shown.Digest
	}
	for _, key := range agreementKeys(dir) {
		if err := trust.Agree(home, key, agreement); err != nil {
			return fmt.Errorf("cannot write to the trust store: %w", err)
		}
	}
	return nil
}

// AgreedPolicy returns the policy that a person has agreed to for a workspace, or "" if nobody has. If the config has
// changed since, the last agreement holds, so that an edit to the config cannot turn the policy off.
func AgreedPolicy(home, dir string) config.Policy {
	dir, err := realPath(dir)
	if err != nil {
		return ""
	}
	trusted, found, _ := currentGrant(home, dir)
	if !found {
		return ""
	}
	keys := agreementKeys(dir)
	if hasNoIdentity := len(keys) == 1; hasNoIdentity { // Its worktrees are then found by their paths, as they are for trust.
		keys = checkout.SameFolders(dir)[1:]
		keys = append(keys, dir)
	}
	policy := ""
	for _, key := range keys {
		for _, agreement := range trust.Agreements(home, key) {
			if agreement.Digest == trusted.Config {
				policy = agreement.Policy
			}
		}
	}
	return config.Policy(policy)
}

// agreementKeys returns the keys that a workspace's agreements are stored under.
func agreementKeys(dir string) []string {
	if identity := checkout.Identity(dir); identity != "" {
		return []string{identity, dir}
	}
	return []string{dir}
}
