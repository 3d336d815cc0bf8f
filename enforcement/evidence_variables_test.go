package enforcement_test

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/workflows/engine"
)

func TestInputs(t *testing.T) {
	definition := start(t, fixWorkflow).Workflow.Definition
	tests := []struct {
		name, inputs string
		want         enforcement.Code
	}{
		{"as declared", `{"bug": "a crash", "labels": ["ui"]}`, accepted},
		{"with an undeclared extra", `{"bug": "a crash", "ticket": 12}`, accepted},
		{"a list sent as a string of JSON", `{"bug": "a crash", "labels": "[\"ui\"]"}`, accepted},
		{"a string that holds no list", `{"bug": "a crash", "labels": "ui"}`, enforcement.InvalidArgument},
		{"without a required input", `{}`, enforcement.InvalidArgument},
		{"an empty name", `{"bug": "a crash", "": 1}`, enforcement.InvalidArgument},
		{"an activity's output", `{"bug": "a crash", "risk": "low"}`, enforcement.VariableProtected},
		{"the notes folder", `{"bug": "a crash", "notes_folder": "src"}`, enforcement.VariableProtected},
		{"a value that is too large", `{"bug": "` + strings.Repeat("x", 300<<10) + `"}`, enforcement.LimitExceeded},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			inputs := enforcement.DecodeQuotedJSON(definition.Inputs, variables(tt.inputs))
			wantRefusal(t, enforcement.CheckInputs(definition, inputs), tt.want)
		})
	}
}

func TestOutputs(t *testing.T) {
	declaring := start(t, fixWorkflow)
	free := start(t, fixWorkflow)
	free.complete(`{"risk": "low"}`) // The next activity declares no outputs.
	tests := []struct {
		name    string
		session *fixture
		outputs string
		want    enforcement.Code
	}{
		{"as declared", declaring, `{"risk": "low"}`, accepted},
		{"missing", declaring, `{}`, enforcement.OutputInvalid},
		{"of the wrong type", declaring, `{"risk": 3}`, enforcement.OutputInvalid},
		{"not among the values", declaring, `{"risk": "none"}`, enforcement.OutputInvalid},
		{"with an undeclared extra", declaring, `{"risk": "low", "note": "x"}`, enforcement.OutputInvalid},
		{"with a variable that Lockstep sets", declaring, `{"risk": "low", "notes_folder": "src"}`, enforcement.VariableProtected},
		{"a new name where none is declared", free, `{"note": "x"}`, accepted},
		{"another activity's output where none is declared", free, `{"risk": "high"}`, enforcement.VariableProtected},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			activity := tt.session.activity().Activity
			wantRefusal(t, tt.session.CheckOutputs(activity, variables(tt.outputs)), tt.want)
		})
	}
}

func TestAnActivityMayEndOnlyWithAnErrorThatIsCaught(t *testing.T) {
	tests := []struct {
		name    string
		catches []string
		want    enforcement.Code
	}{
		{"its code is caught", []string{"STUCK"}, accepted},
		{"every code is caught", []string{engine.AnyError}, accepted},
		{"another code is caught", []string{"FLAKY"}, enforcement.InvalidArgument},
		{"nothing is caught", nil, enforcement.InvalidArgument},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			wait := &engine.Wait{ElementID: "fix", Catches: tt.catches}
			wantRefusal(t, enforcement.CheckFailure(wait, engine.Failure{Code: "STUCK"}), tt.want)
		})
	}
}
