package engines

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
		value = result.Value
		if err != nil {
			return value, err
		}
	}
	if value.Kind() != feel.KindContext {
		return value, fmt.Errorf("The variables are a %s. Give them by name, as in {amount: 120}.", value.Kind())
	}
	return value, nil
}

type sum struct {
	Expression string    `json:"expression"`
	Input      string    `json:"input"`
	Now        time.Time `json:"now"`
}

type evaluated struct {
	Value  string `json:"value"`
	Kind   string `json:"kind"`
	Reason string `json:"reason"`
}

func evaluate(s sum) (evaluated, error) {
	input, err := readVariables(s.Input, s.Now)
	if err != nil {
		return evaluated{}, err
	}
	expression, err := feel.Compile(s.Expression, namesIn(input)...)
	if syntax, ok := errors.AsType[*feel.SyntaxError](err); ok {
		return evaluated{}, fmt.Errorf("Line %d, column %d: %s", syntax.Line, syntax.Column, syntax.Message)
	} else if err != nil {
		return evaluated{}, err
	}
	result, err := expression.Eval(feel.Env{Variables: input, Now: s.Now})
	return evaluated{shown(result.Value.Literal()), result.Value.Kind().String(), result.Reason}, err
}

// namesIn finds the keys at every depth, so that the parser reads one such as dry-run as a name.
func namesIn(value feel.Value) (names []string) {
	for _, entry := range value.Entries() {
		names = append(append(names, entry.Name), namesIn(entry.Value)...)
	}
	for _, item := range value.Items() {
		names = append(names, namesIn(item)...)
	}
	return names
}

// trial asks for one of the decisions in the project's Main, or for the first.
type trial struct {
	project
	Decision string `json:"decision"`
	// Values has the FEEL text of each input. One that is empty is left out.
	Values map[string]string `json:"values"`
	Now    time.Time         `json:"now"`
}

type decided struct {
	Decisions []declared `json:"decisions"`
	Decision  string     `json:"decision"`
	Inputs    []string   `json:"inputs"`
	evaluated
	Faults   []string   `json:"faults"`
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

func decide(t trial) (decided, error) {
	answer := decided{Faults: []string{}, Tables: []table{}}
	decision, err := t.choose(&answer)
	if err != nil {
		return answer, err
	}
	var input []feel.Entry
	for _, name := range answer.Inputs {
		if text := strings.TrimSpace(t.Values[name]); text != "" {
			wrapped, err := readVariables(`{"value": `+text+"}", t.Now)
			if err != nil {
				answer.Faults = append(answer.Faults, fmt.Sprintf("%s is not a value. Write a number, true or false, a string in double quotes, a list or a context.", name))
			}
			value, _ := wrapped.Get("value")
			input = append(input, feel.Entry{Name: name, Value: value})
		}
	}
	outcome, err := decision.Evaluate(feel.Env{Variables: feel.Context(input...), Now: t.Now})
	if err != nil {
		answer.Faults = append(answer.Faults, err.Error())
	}
	answer.evaluated = evaluated{shown(outcome.Value.Literal()), outcome.Value.Kind().String(), outcome.Reason}
	answer.Faults, answer.Required = append(answer.Faults, outcome.Faults...), variables(outcome.Required)
	for _, match := range outcome.Tables {
		shown := table{match.Element, match.Name, match.HitPolicy, variables(match.Inputs), []rule{}}
		for _, matched := range match.Rules {
			shown.Rules = append(shown.Rules, rule{matched.Index, list(matched.When), list(matched.Then)})
		}
		answer.Tables = append(answer.Tables, shown)
	}
	return answer, nil
}

// choose finds the decision, and fills in what the file offers.
func (t trial) choose(answer *decided) (*dmn.Decision, error) {
	bundle, err := t.bundle()
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for name, text := range bundle.Files {
		if workflows.IsDecisionModel(name) {
			files[name] = xmldoc.AsFile(text)
		}
	}
	model, _ := dmn.Load(files) // validate lists the problems
	var chosen *dmn.Decision
	for _, decision := range model.Decisions() {
		if decision.File != bundle.Main {
			continue
		}
		id := cmp.Or(decision.ID, decision.Name)
		answer.Decisions = append(answer.Decisions, declared{id, cmp.Or(decision.Name, id)})
		if chosen == nil || id == t.Decision {
			chosen = decision
			answer.Decision = id
		}
	}
	if chosen == nil {
		return nil, errors.New("The file has no decision yet. Add one.")
	}
	answer.Inputs = list(chosen.Inputs())
	return chosen, nil
}
