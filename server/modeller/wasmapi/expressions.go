package wasmapi

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/dmn"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// readVariables reads a JSON object or a FEEL context.
func readVariables(text string, now time.Time) (feel.Value, error) {
	if strings.TrimSpace(text) == "" {
		return feel.Context(), nil
	}
	value, err := feel.FromJSON([]byte(text))
	if err != nil {
		expression, err := feel.Compile(text)
		if err != nil {
			return value, fmt.Errorf("The variables are neither JSON nor a FEEL context: %w.", err)
		}
		if unknown := expression.Variables(); len(unknown) > 0 {
			return value, fmt.Errorf("The variables read %q as another variable. Put a string in double quotes.", unknown[0])
		}
		result, err := expression.Eval(feel.Env{Now: now})
		if err != nil {
			return result.Value, err
		}
		value = result.Value
	}
	if value.Kind() != feel.KindContext {
		return value, fmt.Errorf("The variables are a %s. Give them by name, as in {amount: 120}.", value.Kind())
	}
	return value, nil
}

type evaluateRequest struct {
	Expression string    `json:"expression"`
	Input      string    `json:"input"`
	Now        time.Time `json:"now"`
}

type evaluation struct {
	Value  string `json:"value"`
	Kind   string `json:"kind"`
	Reason string `json:"reason"`
}

func evaluate(request evaluateRequest) (evaluation, error) {
	input, err := readVariables(request.Input, request.Now)
	if err != nil {
		return evaluation{}, err
	}
	expression, err := feel.Compile(request.Expression, namesIn(input)...)
	if syntax, ok := errors.AsType[*feel.SyntaxError](err); ok {
		return evaluation{}, fmt.Errorf("Line %d, column %d: %s", syntax.Line, syntax.Column, syntax.Message)
	}
	if err != nil {
		return evaluation{}, err
	}
	result, err := expression.Eval(feel.Env{Variables: input, Now: request.Now})
	return evaluationOf(result.Value, result.Reason), err
}

func evaluationOf(value feel.Value, reason string) evaluation {
	return evaluation{Value: clipped(value.Literal()), Kind: value.Kind().String(), Reason: reason}
}

// namesIn returns the keys of a value at every depth, so that the parser reads a key such as dry-run as one name.
func namesIn(value feel.Value) (names []string) {
	for _, entry := range value.Entries() {
		names = append(names, entry.Name)
		names = append(names, namesIn(entry.Value)...)
	}
	for _, item := range value.Items() {
		names = append(names, namesIn(item)...)
	}
	return names
}

// decideRequest names one of the decisions in the project's Main. If Decision is not among them, the first is evaluated.
type decideRequest struct {
	project
	Decision string `json:"decision"`
	// Values has the FEEL text of each input. One that is empty is left out.
	Values map[string]string `json:"values"`
	Now    time.Time         `json:"now"`
}

type decideResult struct {
	Decisions []idAndTitle `json:"decisions"`
	Decision  string       `json:"decision"`
	Inputs    []string     `json:"inputs"`
	evaluation
	Errors   []string   `json:"faults"`
	Required []variable `json:"required"`
	Tables   []table    `json:"tables"`
}

type table struct {
	Element   string     `json:"element"`
	Name      string     `json:"name"`
	HitPolicy string     `json:"hitPolicy"`
	Inputs    []variable `json:"inputs"`
	Rules     []rule     `json:"rules"`
}

type rule struct {
	Index int      `json:"index"`
	When  []string `json:"when"`
	Then  []string `json:"then"`
}

func decide(request decideRequest) (decideResult, error) {
	answer := decideResult{Errors: []string{}, Tables: []table{}}
	decision, err := request.findDecision(&answer)
	if err != nil {
		return answer, err
	}
	var input []feel.Entry
	for _, name := range answer.Inputs {
		if text := strings.TrimSpace(request.Values[name]); text != "" {
			wrapped, err := readVariables(`{"value": `+text+"}", request.Now)
			if err != nil {
				answer.Errors = append(answer.Errors, fmt.Sprintf("%s is not a value. Write a number, true or false, a string in double quotes, a list or a context.", name))
			}
			value, _ := wrapped.Get("value")
			input = append(input, feel.Entry{Name: name, Value: value})
		}
	}
	outcome, err := decision.Evaluate(feel.Env{Variables: feel.Context(input...), Now: request.Now})
	if err != nil {
		answer.Errors = append(answer.Errors, err.Error())
	}
	answer.evaluation = evaluationOf(outcome.Value, outcome.Reason)
	answer.Errors = append(answer.Errors, outcome.Faults...)
	answer.Required = variables(outcome.Required)
	for _, match := range outcome.Tables {
		matchedTable := table{Element: match.Element, Name: match.Name, HitPolicy: match.HitPolicy, Inputs: variables(match.Inputs), Rules: []rule{}}
		for _, matched := range match.Rules {
			matchedTable.Rules = append(matchedTable.Rules, rule{Index: matched.Index, When: nonNil(matched.When), Then: nonNil(matched.Then)})
		}
		answer.Tables = append(answer.Tables, matchedTable)
	}
	return answer, nil
}

// findDecision returns the decision to evaluate, and fills in the answer's Decisions, Decision and Inputs.
func (request decideRequest) findDecision(answer *decideResult) (*dmn.Decision, error) {
	bundle, err := request.bundle()
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for name, text := range bundle.Files {
		if workflows.IsDecisionModel(name) {
			files[name] = xmldoc.AsFile(text)
		}
	}
	model, _ := dmn.Load(files) // The topic "validate" reports the problems.
	var chosen *dmn.Decision
	for _, decision := range model.Decisions() {
		if decision.File != bundle.Main {
			continue
		}
		id := cmp.Or(decision.ID, decision.Name)
		answer.Decisions = append(answer.Decisions, idAndTitle{id, cmp.Or(decision.Name, id)})
		if chosen == nil || id == request.Decision {
			chosen = decision
			answer.Decision = id
		}
	}
	if chosen == nil {
		return nil, errors.New("The file has no decision yet. Add one.")
	}
	answer.Inputs = nonNil(chosen.Inputs())
	return chosen, nil
}
