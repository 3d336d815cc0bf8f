package workspace

import (
	"slices"

	"github.com/lockstep/lockstep/enforcement/workspace/checkout"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/trust"
)

// currentGrant is [grantFor] for the config that the folder has now.
func currentGrant(home, dir string) (grant trust.Grant, found bool, err error) {
	data, hasConfig, _ := readConfig(dir)
	return grantFor(home, dir, digestOf(data, hasConfig))
}

func digestOf(data []byte, hasConfig bool) string {
	if !hasConfig {
		return ""
	}
	return config.Digest(data)
}

// grantFor returns what is trusted in a folder whose config has a digest, which is "" if it has no config.
//
// Trust follows the repository, so a config that was trusted in another of its worktrees counts too. In a folder that a
// person has trusted itself, only a later config counts, so that nobody can go back to one that they have replaced.
// The grant is for another config than the folder's if that one is not trusted.
func grantFor(home, dir, digest string) (grant trust.Grant, found bool, err error) {
	own, hasOwn, err := trust.Get(home, dir)
	if err != nil || hasOwn && own.Config == digest {
		return own, hasOwn, err
	}
	var history []trust.Grant
	if !hasOwn {
		// The last release kept no history, so what it trusted is found by the other worktrees' paths.
		for _, folder := range checkout.SameFolders(dir)[1:] {
			if other, isTrusted, _ := trust.Get(home, folder); isTrusted {
				history = append(history, other)
			}
		}
	}
	if identity := checkout.Identity(dir); identity != "" {
		history = append(history, trust.History(home, identity)...)
	}
	for _, earlier := range slices.Backward(history) {
		if hasOwn && earlier.Config == own.Config {
			break
		}
		if digest != "" && earlier.Config == digest {
			return earlier, true, nil
		}
	}
	if hasOwn || len(history) == 0 {
		return own, hasOwn, nil
	}
	// If a person has trusted one worktree to have no config, that does not let another do without its own.
	for _, earlier := range slices.Backward(history) {
		if earlier.Config != "" {
			return earlier, true, nil
		}
	}
	return history[len(history)-1], true, nil
}

// storeGrant replaces what is trusted in a folder, and adds it to what is trusted in its repository.
func storeGrant(home, dir string, grant trust.Grant) error {
	if err := trust.Set(home, dir, grant); err != nil {
		return err
	}
	identity := checkout.Identity(dir)
	if identity == "" {
		return nil
	}
	return trust.AddToHistory(home, identity, grant)
}
