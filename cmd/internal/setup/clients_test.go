package setup

import (
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/session/connector/builtin"
)

// A client runs the commands in its settings, so a workflow that could write them could run anything.
func TestConnectorsCannotWriteAnyClientsSettings(t *testing.T) {
	for _, c := range clients() {
		for _, file := range []string{c.serverFile, c.hooksFile, openCodePluginFile} {
			covers := func(protected string) bool { return strings.HasPrefix(file+"/", protected+"/") }
			if file != "" && !slices.ContainsFunc(builtin.SettingsPaths, covers) {
				t.Errorf("%s reads %s, which builtin.SettingsPaths does not cover", c.name, file)
			}
		}
	}
}
