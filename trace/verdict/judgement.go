package verdict

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// Change is the size of what differs from the base.
type Change struct {
	Files int `json:"files"`
	// Lines counts those added and those removed. CodeLines leaves out tests, docs and lock files.
	Lines     int `json:"lines"`
	CodeLines int `json:"code_lines"`
	// Paths lists the changed files, up to a few hundred.
	Paths []string `json:"paths"`
}

// Tests sums up the test results on the changed tree.
type Tests struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
	// Proving names some tests that fail without the change and pass with it. MoreProving counts the others.
	Proving     []string `json:"proving,omitempty"`
	MoreProving int      `json:"more_proving,omitempty"`
	// NeedNewNames counts further tests that cannot run without the change, which is weaker evidence.
	NeedNewNames int `json:"need_new_names,omitempty"`
}

// ProvenBy returns a new list of the proving tests' names, for display. If it is cut, it ends with "and N more".
func (t Tests) ProvenBy() []string {
	names := slices.Clone(t.Proving)
	if t.MoreProving > 0 {
		names = append(names, fmt.Sprintf("and %d more", t.MoreProving))
	}
	return names
}

// Judgement is what was found in one change. It is the payload of a [trace.ChangeJudged] row.
type Judgement struct {
	Claim    engine.Claim `json:"claim"`
	Base     string       `json:"base"`
	Tree     string       `json:"tree"`
	Change   Change       `json:"change"`
	Tests    Tests        `json:"tests"`
	Findings []Finding    `json:"findings"`
}

// At returns the findings of one level.
func (j Judgement) At(level Level) []Finding {
	return slices.DeleteFunc(slices.Clone(j.Findings), func(f Finding) bool { return f.Level != level })
}

// Row returns the judgement's audit row.
func (j Judgement) Row(activityID string) engine.Row {
	return engine.Row{Kind: engine.Audit, Type: trace.ChangeJudged, ElementID: activityID, Attrs: engine.AttrsOf(ValueOf(j))}
}

// JudgementOf decodes the attributes of a [trace.ChangeJudged] row.
func JudgementOf(a engine.Attrs) Judgement {
	tests := a.Attrs("tests")
	return Judgement{
		Claim:  engine.Claim(a.String("claim")),
		Base:   a.String("base"),
		Tree:   a.String("tree"),
		Change: changeOf(a.Attrs("change")),
		Tests: Tests{
			Passed:       int(tests.Int("passed")),
			Failed:       int(tests.Int("failed")),
			Skipped:      int(tests.Int("skipped")),
			Proving:      tests.Strings("proving"),
			MoreProving:  int(tests.Int("more_proving")),
			NeedNewNames: int(tests.Int("need_new_names")),
		},
		Findings: trace.ListOf(a.Get("findings"), findingOf),
	}
}

func changeOf(a engine.Attrs) Change {
	change := Change{Files: int(a.Int("files")), Lines: int(a.Int("lines")), CodeLines: int(a.Int("code_lines")), Paths: a.Strings("paths")}
	if change.Paths == nil && a.Get("paths").Kind() == feel.KindList {
		change.Paths = []string{} // JSON output shows an empty list, not null
	}
	return change
}

func findingOf(a engine.Attrs) Finding {
	return Finding{
		ID:      a.String("id"),
		Code:    a.String("code"),
		Level:   Level(a.String("level")),
		Message: a.String("message"),
		Path:    a.String("path"),
		Line:    int(a.Int("line")),
		Test:    a.String("test"),
	}
}

// Reason is an agent's explanation of why a finding should be accepted.
type Reason = trace.Reason

// ValueOf converts plain data to a row's attribute, by way of its JSON.
func ValueOf(data any) feel.Value {
	encoded, err := json.Marshal(data)
	if err != nil {
		panic(err) // Only a type that JSON cannot hold gets here, which is a programming error.
	}
	value, err := feel.FromJSON(encoded)
	if err != nil {
		panic(err)
	}
	return value
}

// Decode reads what [ValueOf] wrote. It reports false for an attribute that is missing or of another shape.
func Decode[T any](value feel.Value) (data T, ok bool) {
	encoded, err := value.MarshalJSON()
	if err != nil || value.Kind() == feel.KindNull {
		return data, false
	}
	err = json.Unmarshal(encoded, &data)
	return data, err == nil
}
