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

// VariableFlags are the flags by which a person sets a session's variables.
type VariableFlags struct {
	input string
	sets  []string
}

func (s *VariableFlags) AddTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&s.sets, "set", nil, "a variable, as `NAME=VALUE`; a value that is not JSON is a string (repeatable)")
	cmd.Flags().StringVar(&s.input, "input", "", InputUsage)
}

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

const InputUsage = "variables, as a `JSON` object or a FEEL context; @FILE reads them from a file, and - from standard input"

// ReadVariables reads the value of an --input flag.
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
	value, err := feel.FromJSON(text)
	if err != nil {
		expression, syntax := feel.Compile(string(text))
		if syntax != nil {
			return nil, fmt.Errorf("--input is neither JSON (%w) nor a FEEL context (%w)", err, syntax)
		}
		if unknown := expression.Variables(); len(unknown) > 0 {
			return nil, fmt.Errorf("--input reads %q as a variable; put a string in double quotes", unknown[0])
		}
		result, err := expression.Eval(feel.Env{Now: time.Now()})
		value = result.Value
		if err != nil {
			return nil, fmt.Errorf("--input: %w", err)
		}
	}
	if value.Kind() != feel.KindContext {
		return nil, fmt.Errorf(`--input is a %s; give the variables by name, as in {"amount": 120}`, value.Kind())
	}
	return engine.AttrsOf(value), nil
}
