package engines

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// audit asks for the replay of an export: on its own bundle, or on a model that is open.
type audit struct {
	Export string   `json:"export"`
	Key    string   `json:"key"`
	Model  *project `json:"model"`
}

type replayed struct {
	Session     string `json:"session"`
	Title       string `json:"title"`
	Holds       bool   `json:"holds"`
	Match       bool   `json:"match"`
	VersionSkew bool   `json:"versionSkew"`
	Signature   string `json:"signature"`
	Chain       string `json:"chain"`
	Rows        int    `json:"rows"`
	// Findings are the first of Count divergences and rejected inputs. Diverged counts all, by element.
	Findings []finding      `json:"findings"`
	Count    int            `json:"count"`
	Diverged map[string]int `json:"diverged"`
	Route    route          `json:"route"`
	Drawing  drawing        `json:"drawing"`
}

// finding is a divergence or, with the field "input", an input that the engine rejected.
type finding struct {
	Seq      int64  `json:"seq"`
	Element  string `json:"element"`
	Name     string `json:"name"`
	Field    string `json:"field"`
	Recorded string `json:"recorded"`
	Replayed string `json:"replayed"`
}

func replay(a audit) (replayed, error) {
	export, err := trace.ParseExport([]byte(a.Export))
	if err != nil {
		return replayed{}, err
	}
	var keys []trace.PublicKey
	if a.Key != "" {
		keys, err = trace.ReadPublicKeys([]byte(a.Key))
		if err != nil {
			return replayed{}, err
		}
	}
	workflow, err := a.workflow(export)
	if err != nil {
		return replayed{}, err
	}
	verdict := trace.Replay(export, workflow, keys).With(findings.Replay(export.Rows))
	teller := newTeller(workflow)
	answer := replayed{Session: export.Session, Title: workflow.Title, Holds: verdict.Holds(), Match: verdict.Match, VersionSkew: verdict.VersionSkew,
		Signature: verdict.Signature, Chain: verdict.Chain, Rows: verdict.ChainLen, Diverged: map[string]int{}}
	faults := teller.findings(export, verdict)
	for _, found := range faults {
		answer.Diverged[found.Element]++
	}
	delete(answer.Diverged, "")
	answer.Count = len(faults)
	answer.Findings = list(faults[:min(len(faults), mostTold)])
	rows := make([]engine.Row, len(export.Rows))
	for i, row := range export.Rows {
		rows[i] = row.Row
	}
	answer.Route = teller.route(rows, nil)
	answer.Drawing, err = draw(project{workflow.Bundle.Files, workflow.Bundle.Main})
	return answer, err
}

// workflow lays an open model over the record's bundle, as `lockstep replay -model` does.
func (a audit) workflow(export *trace.Export) (*workflows.Workflow, error) {
	recorded := export.Started().WorkflowID
	if a.Model == nil {
		if export.Bundle.Main == "" {
			return nil, errors.New("The export holds no model. Open the model, and replay on that.")
		}
		return workflows.Load(export.Bundle, recorded)
	}
	bundle, err := a.Model.bundle()
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	maps.Copy(files, export.Bundle.Files)
	delete(files, export.Bundle.Main)
	maps.Copy(files, bundle.Files)
	bundle.Files = files
	if workflow, err := workflows.Load(bundle, recorded); err == nil {
		return workflow, nil
	}
	return workflows.Load(bundle, "")
}

// findings puts each at the recorded row that it concerns, in the record's order.
func (t teller) findings(export *trace.Export, verdict trace.ReplayResult) []finding {
	var all []finding
	add := func(row trace.StoredRow, field, recorded, replayed string) {
		all = append(all, finding{row.Seq, t.element(row.Row), t.name(row.ElementID), field, shown(recorded), shown(replayed)})
	}
	var derived []trace.StoredRow
	bySeq := map[int64]trace.StoredRow{}
	for _, row := range export.Rows {
		bySeq[row.Seq] = row
		if row.Kind == engine.Derived {
			derived = append(derived, row)
		}
	}
	for _, d := range verdict.Divergences {
		var row trace.StoredRow
		if d.Field == "findings" {
			row = bySeq[int64(d.Index)]
		} else if len(derived) > 0 { // a record that ends early diverges after its last row
			row = derived[min(d.Index, len(derived)-1)]
		}
		recorded := plain(d.Recorded)
		replayed := plain(d.Replayed)
		if d.Field == "attrs" || d.Field == "findings" {
			recorded, replayed = differing(recorded, replayed), differing(replayed, recorded)
		}
		add(row, d.Field, recorded, replayed)
	}
	for _, rejected := range verdict.Rejected {
		add(bySeq[rejected.Seq], "input", t.describe(bySeq[rejected.Seq].Row).Text, rejected.Reason)
	}
	slices.SortStableFunc(all, func(a, b finding) int { return cmp.Compare(a.Seq, b.Seq) })
	return all
}

// differing shows those of a row's attributes that the other's lack, or have another value for. Both are JSON.
func differing(own, other string) string {
	var mine, theirs map[string]json.RawMessage
	if json.Unmarshal([]byte(own), &mine) != nil || json.Unmarshal([]byte(other), &theirs) != nil {
		return own
	}
	var shown []string
	for _, name := range slices.Sorted(maps.Keys(mine)) {
		if !bytes.Equal(mine[name], theirs[name]) {
			shown = append(shown, name+": "+string(mine[name]))
		}
	}
	return cmp.Or(strings.Join(shown, ", "), "nothing more")
}

// plain shows a part of a verdict, which is a string, a number or JSON.
func plain(value any) string {
	if text, ok := value.(json.RawMessage); ok {
		return string(text)
	}
	return fmt.Sprint(value)
}
