package terminal

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// VariableFlags holds --input and --set, with which a person sets a session's variables.
type VariableFlags struct {
	input string
	sets  []string
}

// AddTo adds the flags to a command.
func (s *VariableFlags) AddTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&s.sets, "set", nil, "a variable, as `NAME=VALUE`; a value that is not JSON is a string (repeatable)")
	cmd.Flags().StringVar(&s.input, "input", "", InputUsage)
}

// Read returns the variables of --input, with those of --set added or replaced.
func (s *VariableFlags) Read(t *Terminal) (engine.Attrs, error) {
	variables, err := t.ReadVariables(s.input)
	if err != nil {
		return nil, err
	}
	for _, set := range s.sets {
		name, text, ok := strings.Cut(set, "=")
		if !ok || name == "" {
			return nil, fmt.Errorf("--set %s is not NAME=VALUE", set)
		}
		value, err := feel.FromJSON([]byte(text))
		if err != nil {
			value = feel.String(text)
		}
		variables = variables.With(name, value)
	}
	return variables, nil
}

// InputUsage is the help text of every --input flag.
const InputUsage = "variables, as a `JSON` object or a FEEL context; @FILE reads them from a file, and - from standard input"

// ReadVariables parses the value of an --input flag: a JSON object or a FEEL context, @FILE, or - for standard
// input.
func (t *Terminal) ReadVariables(input string) (engine.Attrs, error) {
	text := []byte(input)
	if path, fromFile := strings.CutPrefix(input, "@"); fromFile || input == "-" {
		var err error
		text, err = t.ReadText(path, MaxInputBytes)
		if err != nil {
			return nil, err
		}
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, nil
	}
	value, err := parseJSONOrFEEL(text)
	if err != nil {
		return nil, err
	}
	if value.Kind() != feel.KindContext {
		return nil, fmt.Errorf(`--input is a %s; give the variables by name, as in {"amount": 120}`, value.Kind())
	}
	return engine.AttrsOf(value), nil
}

func parseJSONOrFEEL(text []byte) (feel.Value, error) {
	value, jsonErr := feel.FromJSON(text)
	if jsonErr == nil {
		return value, nil
	}
	expression, err := feel.Compile(string(text))
	if err != nil {
		return feel.Value{}, fmt.Errorf("--input is neither JSON (%w) nor a FEEL context (%w)", jsonErr, err)
	}
	if unknown := expression.Variables(); len(unknown) > 0 {
		return feel.Value{}, fmt.Errorf("--input reads %q as a variable; put a string in double quotes", unknown[0])
	}
	result, err := expression.Eval(feel.Env{Now: time.Now()})
	if err != nil {
		return feel.Value{}, fmt.Errorf("--input: %w", err)
	}
	return result.Value, nil
}
