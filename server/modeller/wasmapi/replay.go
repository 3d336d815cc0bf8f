package wasmapi

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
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

// replayRequest asks for the replay of an export: on its own bundle or, if Model is set, on a model that is open in the
// page.
type replayRequest struct {
	Export string   `json:"export"`
	Key    string   `json:"key"`
	Model  *project `json:"model"`
}

type replayResult struct {
	Session     string `json:"session"`
	Title       string `json:"title"`
	Holds       bool   `json:"holds"`
	Match       bool   `json:"match"`
	VersionSkew bool   `json:"versionSkew"`
	Signature   string `json:"signature"`
	Chain       string `json:"chain"`
	Rows        int    `json:"rows"`
	// Findings are the first of the Count divergences and rejected inputs. Diverged counts all of them, by element.
	Findings []divergence   `json:"findings"`
	Count    int            `json:"count"`
	Diverged map[string]int `json:"diverged"`
	Route    route          `json:"route"`
	Drawing  drawing        `json:"drawing"`
}

// divergence is a row that the replay derived differently or, if Field is "input", an input that the engine rejected.
type divergence struct {
	Seq      int64  `json:"seq"`
	Element  string `json:"element"`
	Name     string `json:"name"`
	Field    string `json:"field"`
	Recorded string `json:"recorded"`
	Replayed string `json:"replayed"`
}

func replay(a replayRequest) (replayResult, error) {
	export, err := trace.ParseExport([]byte(a.Export))
	if err != nil {
		return replayResult{}, err
	}
	var keys []ed25519.PublicKey
	if a.Key != "" {
		keys, err = trace.ParsePublicKeys([]byte(a.Key))
		if err != nil {
			return replayResult{}, err
		}
	}
	workflow, err := a.workflow(export)
	if err != nil {
		return replayResult{}, err
	}
	verdict := trace.Replay(export, workflow, keys).With(findings.Replay(export.Rows))
	describer := newRowDescriber(workflow)
	answer := replayResult{Session: export.Session, Title: workflow.Title, Holds: verdict.Holds(), Match: verdict.Match, VersionSkew: verdict.VersionSkew,
		Signature: verdict.Signature, Chain: verdict.Chain, Rows: verdict.ChainLen, Diverged: map[string]int{}}
	divergences := describer.divergences(export, verdict)
	for _, found := range divergences {
		answer.Diverged[found.Element]++
	}
	delete(answer.Diverged, "")
	answer.Count = len(divergences)
	answer.Findings = nonNil(divergences[:min(len(divergences), maxRows)])
	rows := make([]engine.Row, len(export.Rows))
	for i, row := range export.Rows {
		rows[i] = row.Row
	}
	answer.Route = describer.route(rows, nil)
	answer.Drawing, err = draw(project{workflow.Bundle.Files, workflow.Bundle.Main})
	return answer, err
}

// workflow loads the workflow to replay on. An open model replaces its files in the record's bundle, as with `lockstep
// replay -model`.
func (a replayRequest) workflow(export *trace.Export) (*workflows.Workflow, error) {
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

// divergences places each divergence at the recorded row that it concerns, in the record's order.
func (t rowDescriber) divergences(export *trace.Export, verdict trace.ReplayResult) []divergence {
	var all []divergence
	add := func(row trace.StoredRow, field, recorded, replayed string) {
		all = append(all, divergence{Seq: row.Seq, Element: t.element(row.Row), Name: t.name(row.ElementID),
			Field: field, Recorded: clipped(recorded), Replayed: clipped(replayed)})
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
		recorded := textOf(d.Recorded)
		replayed := textOf(d.Replayed)
		if d.Field == "attrs" || d.Field == "findings" {
			add(row, d.Field, differingAttrs(recorded, replayed), differingAttrs(replayed, recorded))
		} else {
			add(row, d.Field, recorded, replayed)
		}
	}
	for _, rejected := range verdict.Rejected {
		add(bySeq[rejected.Seq], "input", t.describe(bySeq[rejected.Seq].Row).Text, rejected.Reason)
	}
	slices.SortStableFunc(all, func(a, b divergence) int { return cmp.Compare(a.Seq, b.Seq) })
	return all
}

// differingAttrs lists the attributes in one JSON object that the other lacks, or has another value for.
func differingAttrs(one, other string) string {
	var attrs, otherAttrs map[string]json.RawMessage
	if json.Unmarshal([]byte(one), &attrs) != nil || json.Unmarshal([]byte(other), &otherAttrs) != nil {
		return one
	}
	var different []string
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		if !bytes.Equal(attrs[name], otherAttrs[name]) {
			different = append(different, name+": "+string(attrs[name]))
		}
	}
	return cmp.Or(strings.Join(different, ", "), "nothing more")
}

// textOf formats one side of a divergence, which is a string, a number or JSON.
func textOf(value any) string {
	if text, ok := value.(json.RawMessage); ok {
		return string(text)
	}
	return fmt.Sprint(value)
}
