package evidence

import (
	"testing"

	"github.com/lockstep/lockstep/enforcement/workspace/changes"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
)

func TestAMachineCanTurnPlantedFaultsOffWhateverTheConfigSays(t *testing.T) {
	cfg := &config.Config{}
	forHooks := &Machine{NoPlantedFaults: true}
	if !forHooks.project(changes.Store{}, cfg).Config.NoPlantedFaults || new(Machine).project(changes.Store{}, cfg).Config.NoPlantedFaults {
		t.Error("planted faults are not off for just that machine")
	}
}
