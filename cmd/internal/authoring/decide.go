package authoring

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/dmn"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// maxLimitErrors is how many decisions may exceed an evaluation limit before the rest are skipped. Each decision
// that requires a runaway one would use up all its steps again.
const maxLimitErrors = 3

func (c *Commands) decideCommand() *cobra.Command {
	var name, input string
	var explain bool
	cmd := &cobra.Command{Use: "decide FILE", Short: "Evaluate a DMN file's decisions, and print their values as JSON", Args: usage.Args(1, 1),
		Long: "Evaluate a DMN file's decisions, and print {decision name: value}. Imports are found among the\n" +
			"files beside it. The model's problems, and why a value is null, go to standard error.",
		Example: `  lockstep decide depth.dmn --input '{"files": 3, "risk": "low"}' --explain`,
		RunE: func(_ *cobra.Command, args []string) error {
			variables, err := c.Term.ReadVariables(input)
			if err != nil {
				return err
			}
			decisions, err := c.loadDecisions(args[0], name)
			if err != nil {
				return err
			}
			outcomes, limitErr := c.evaluate(decisions, feel.Env{Variables: variables.Value(), Now: time.Now()})
			if err := c.printOutcomes(outcomes, explain); err != nil {
				return err
			}
			return limitErr
		}}
	cmd.Flags().StringVar(&name, "decision", "", "only the decision or decision service of this `name` or id")
	cmd.Flags().StringVar(&input, "input", "", terminal.InputUsage)
	cmd.Flags().BoolVar(&explain, "explain", false, "show the rules that matched")
	return cmd
}

// loadDecisions returns the named decision or, if name is empty, all that the file itself defines.
func (c *Commands) loadDecisions(file, name string) ([]*dmn.Decision, error) {
	bundle, err := catalog.Read(file)
	if err != nil {
		return nil, ReadError(file, err)
	}
	files := map[string][]byte{}
	for path, text := range bundle.Files {
		if path == bundle.Main || workflows.IsDecisionModel(path) {
			files[path] = xmldoc.AsFile(text)
		}
	}
	model, problems := dmn.Load(files)
	for _, problem := range problems {
		problem.File = catalog.Origin(problem.File, file)
		c.Term.Notef("%s", problemLine(problem))
	}
	all := model.Decisions()
	if name != "" && len(all) > 0 {
		inFile := ""
		if slices.ContainsFunc(all, func(d *dmn.Decision) bool { return d.File == bundle.Main && (d.Name == name || d.ID == name) }) {
			inFile = bundle.Main
		}
		decision, err := model.FindIn(inFile, name)
		return []*dmn.Decision{decision}, err
	}
	inMainFile := slices.DeleteFunc(all, func(d *dmn.Decision) bool { return d.File != bundle.Main || d.Service })
	if len(inMainFile) == 0 {
		return nil, fmt.Errorf("%s has no decision that can be read", file)
	}
	return inMainFile, nil
}

// namedOutcome is a decision's outcome, with the name under which it is printed.
type namedOutcome struct {
	name string
	dmn.Outcome
}

// evaluate evaluates the decisions in order. One that exceeds a limit gets the value null; the outcomes are then
// returned together with an error.
func (c *Commands) evaluate(decisions []*dmn.Decision, env feel.Env) (outcomes []namedOutcome, limitErr error) {
	nameUsed := map[string]bool{}
	limitErrors := 0
	for i, decision := range decisions {
		if limitErrors == maxLimitErrors {
			return outcomes, fmt.Errorf("%w, and %d more were not tried; name one with --decision", limitErr, len(decisions)-i)
		}
		name := decision.Name
		if nameUsed[name] {
			name = fmt.Sprintf("%s (line %d)", name, decision.Line)
		}
		outcome, err := decision.Evaluate(env)
		if err != nil {
			limitErrors++
			outcome = dmn.Outcome{}
			limitErr = fmt.Errorf("%d of the decisions could not be evaluated", limitErrors)
			c.Term.Notef("lockstep: %s: %v", name, err)
		}
		for _, message := range outcome.Faults {
			if message != outcome.Reason {
				c.Term.Notef("lockstep: %s: %s", name, message)
			}
		}
		if outcome.Value.Kind() == feel.KindNull && outcome.Reason != "" {
			c.Term.Notef("lockstep: %s is null: %s", name, outcome.Reason)
		}
		nameUsed[name] = true
		outcomes = append(outcomes, namedOutcome{name, outcome})
	}
	return outcomes, limitErr
}

func (c *Commands) printOutcomes(outcomes []namedOutcome, explain bool) error {
	var values engine.Attrs
	for _, outcome := range outcomes {
		if explain && c.Term.JSON {
			values = values.With(outcome.name, outcome.explanation())
		} else {
			values = values.With(outcome.name, outcome.Value)
		}
	}
	if explain && !c.Term.JSON {
		if err := c.Term.Print(nil, explanationText(outcomes)); err != nil {
			return err
		}
	}
	return c.Term.PrintJSON(values.Value())
}

// explanation returns the JSON of --explain for one decision.
func (d namedOutcome) explanation() feel.Value {
	var tables []engine.Attrs
	for _, match := range d.Tables {
		rules := make([]feel.Value, len(match.Rules))
		for i, rule := range match.Rules {
			rules[i] = engine.Attrs{}.WithInt("index", int64(rule.Index)).WithString("id", rule.ID).WithInt("line", int64(rule.Line)).
				WithStrings("when", rule.When).WithStrings("then", rule.Then).WithString("note", rule.Note).Value()
		}
		tables = append(tables, engine.Attrs{}.WithString("name", match.Name).WithString("hit_policy", match.HitPolicy).
			With("inputs", feel.Context(match.Inputs...)).With("rules", feel.List(rules...)).With("value", match.Value).WithString("fault", match.Fault))
	}
	return engine.Attrs{}.With("value", d.Value).WithString("reason", d.Reason).WithAttrs("inputs", d.Inputs).
		WithAttrs("required", d.Required).WithEach("tables", tables).WithInt("omitted", int64(d.Omitted)).Value()
}

func explanationText(outcomes []namedOutcome) string {
	var text strings.Builder
	for _, outcome := range outcomes {
		fmt.Fprintf(&text, "%s = %s\n", outcome.name, terminal.OneLine(outcome.Value.Literal(), 200))
		for _, required := range outcome.Required {
			fmt.Fprintf(&text, "  requires %s = %s\n", required.Name, terminal.OneLine(required.Value.Literal(), 200))
		}
		for _, match := range outcome.Tables {
			inputs := make([]string, len(match.Inputs))
			for i, input := range match.Inputs {
				inputs[i] = terminal.OneLine(input.Name+" = "+input.Value.Literal(), 200)
			}
			fmt.Fprintf(&text, "  table %s (%s): %s\n", match.Name, match.HitPolicy, strings.Join(inputs, ", "))
			for _, rule := range match.Rules {
				cells := fmt.Sprintf("rule %d (%s): %s → %s", rule.Index, strings.TrimPrefix(fmt.Sprintf("%s, line %d", rule.ID, rule.Line), ", "),
					strings.Join(rule.When, " | "), strings.Join(rule.Then, " | "))
				fmt.Fprintf(&text, "    %s\n", terminal.OneLine(strings.TrimSuffix(cells+" // "+rule.Note, " // "), 400))
			}
			if match.Fault != "" {
				fmt.Fprintf(&text, "    %s\n", match.Fault)
			} else if len(match.Rules) == 0 {
				text.WriteString("    no rule matched\n")
			}
		}
		if outcome.Omitted > 0 {
			fmt.Fprintf(&text, "  … and %d more\n", outcome.Omitted)
		}
	}
	return text.String()
}
