package authoring

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/workflows/feel"
)

func (c *Commands) evalCommand() *cobra.Command {
	var input string
	cmd := &cobra.Command{Use: "eval EXPR", Short: "Print the value of a FEEL expression, as JSON", Args: usage.Args(1, 1),
		Long:        "Print the value of a FEEL expression, as JSON. An EXPR of - is read from standard input.\nWhy a value is null goes to standard error.",
		Example:     `  lockstep eval 'amount <= 500 and tier = "gold"' --input '{"amount": 120, "tier": "gold"}'`,
		Annotations: map[string]string{usage.AllowDashArguments: "yes"},
		RunE: func(_ *cobra.Command, args []string) error {
			source := args[0]
			if source == "-" {
				if input == "-" {
					return errors.New("the expression and --input cannot both come from standard input; use --input @FILE")
				}
				text, err := c.Term.ReadText(source, terminal.MaxInputBytes)
				if err != nil {
					return err
				}
				source = string(text)
			}
			variables, err := c.Term.ReadVariables(input)
			if err != nil {
				return err
			}
			names := map[string]bool{}
			collectNames(variables.Value(), names)
			expression, err := feel.Compile(source, slices.Sorted(maps.Keys(names))...)
			if syntax, ok := errors.AsType[*feel.SyntaxError](err); ok {
				return fmt.Errorf("line %d, column %d: %s\n%s", syntax.Line, syntax.Column, syntax.Message, quoteWithCaret(source, syntax.Line, syntax.Column))
			}
			if err != nil {
				return err
			}
			result, err := expression.Eval(feel.Env{Variables: variables.Value(), Now: time.Now()})
			if err != nil {
				return err
			}
			if result.Value.Kind() == feel.KindNull && result.Reason != "" {
				c.Term.Notef("lockstep: the value is null: %s", result.Reason)
			}
			return c.Term.PrintJSON(result.Value)
		}}
	cmd.Flags().StringVar(&input, "input", "", terminal.InputUsage)
	return cmd
}

// collectNames adds the keys at every depth of value to names, so that the parser reads a key such as dry-run as a
// name and not as a subtraction.
func collectNames(value feel.Value, names map[string]bool) {
	for _, entry := range value.Entries() {
		names[entry.Name] = true
		collectNames(entry.Value, names)
	}
	for _, item := range value.Items() {
		collectNames(item, names)
	}
}

// quoteWithCaret quotes a line of the source, or the part of it around a column, with a caret under that column.
func quoteWithCaret(source string, line, column int) string {
	const contextWidth = 60
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\t", " ").Replace(source), "\n")
	text := []rune(lines[min(max(line, 1), len(lines))-1])
	at := min(max(column-1, 0), len(text))
	before := string(text[max(0, at-contextWidth):at])
	after := string(text[at:min(len(text), at+contextWidth)])
	if at > contextWidth {
		before = "…" + before
	}
	if at+contextWidth < len(text) {
		after += "…"
	}
	return "  " + before + after + "\n  " + strings.Repeat(" ", len([]rune(before))) + "^"
}
