package scenario

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

const maxSamples = 12

var literalPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?\b\d+(?:\.\d+)?`) })

// samples generates values for variables. It takes them from the conditions that read each
// variable, so that some value leads down each branch.
type samples struct {
	readers       map[string][]engine.Guard // the conditions that read each variable
	cache         map[string][]feel.Value
	cachedChanges []feel.Value
}

func newSamples(definition *engine.Definition) *samples {
	s := &samples{readers: map[string][]engine.Guard{}, cache: map[string][]feel.Value{}}
	for _, guard := range definition.Conditions {
		for _, name := range guard.Expression.Variables() {
			if len(s.readers[name]) < maxSamples {
				s.readers[name] = append(s.readers[name], guard)
			}
		}
	}
	return s
}

// valuesFor returns at least one value that fits the declaration.
func (s *samples) valuesFor(variable engine.Variable) []feel.Value {
	key := variable.Name + "\x00" + variable.Type + "\x00" + strings.Join(variable.Values, ",")
	if s.cache[key] == nil {
		s.cache[key] = s.generate(variable)
	}
	return s.cache[key]
}

// generate computes valuesFor. It collects candidates from the allowed values and the conditions,
// and keeps those that fit the declaration and lead to different branches.
func (s *samples) generate(variable engine.Variable) []feel.Value {
	var scalars []feel.Value
	for _, text := range variable.Values {
		if value, err := feel.FromJSON([]byte(text)); err == nil && value.Kind().String() == variable.Type {
			scalars = append(scalars, value)
		} else {
			scalars = append(scalars, feel.String(text))
		}
	}
	guards := s.readers[variable.Name]
	if len(scalars) == 0 {
		scalars = literals(guards)
		if len(guards) > 0 {
			scalars = append(scalars, feel.Bool(true), feel.Bool(false))
		}
		scalars = append(scalars, feel.String("sample "+variable.Name), feel.Int(1), feel.Bool(true))
	}
	candidates := slices.Clone(scalars)
	for _, value := range scalars {
		candidates = append(candidates, feel.List(value), contextAtPaths(variable.Name, guards, value))
	}
	if len(guards) > 0 {
		candidates = append(candidates, feel.List())
	}
	var fitting []feel.Value
	for _, value := range candidates {
		if checkValue(variable, value) == nil && !slices.ContainsFunc(fitting, value.Equal) {
			fitting = append(fitting, value)
		}
	}
	switch {
	case len(fitting) == 0: // the declaration contradicts itself
		return scalars[:1]
	case len(variable.Values) > 0:
		return fitting
	case len(guards) == 0 && variable.Type == "":
		return scalars
	case len(guards) == 0:
		return fitting[:1]
	}
	fitting = distinguishingValues(variable.Name, guards, fitting)
	return fitting[:min(len(fitting), maxSamples)]
}

// literals returns the strings and numbers in some conditions, and the integers just above and
// below each number.
func literals(guards []engine.Guard) []feel.Value {
	var found []feel.Value
	for _, guard := range guards {
		for _, text := range literalPattern().FindAllString(guard.Expression.Canonical(), maxSamples) {
			if value, err := feel.FromJSON([]byte(text)); err == nil {
				found = append(found, value)
			}
			if n, err := strconv.ParseFloat(text, 64); err == nil && n > -1e15 && n < 1e15 {
				found = append(found, feel.Int(int64(n)+1), feel.Int(int64(n)-1))
			}
		}
	}
	return found
}

// contextAtPaths returns a context that has the value at each path of the variable, such as
// order.total, that the conditions read.
func contextAtPaths(name string, guards []engine.Guard, value feel.Value) feel.Value {
	paths := regexp.MustCompile(`\b` + regexp.QuoteMeta(name) + `\.([\pL\d_.]+)`)
	var entries engine.Attrs
	for _, guard := range guards {
		for _, match := range paths.FindAllStringSubmatch(guard.Expression.Canonical(), -1) {
			path := strings.Split(match[1], ".")
			inner := value
			for _, part := range slices.Backward(path[1:]) {
				inner = engine.Attrs{}.With(part, inner).Value()
			}
			entries = entries.With(path[0], inner)
		}
	}
	return entries.Value()
}

// distinguishingValues returns one value for each combination of the conditions' results. It
// considers only the values that leave the fewest conditions null.
func distinguishingValues(name string, guards []engine.Guard, values []feel.Value) []feel.Value {
	var best []feel.Value
	var seen []string
	most := -1
	for _, value := range values {
		decided := 0
		outcome := ""
		for _, guard := range guards {
			result, _ := guard.Expression.Eval(feel.Env{Variables: engine.Attrs{}.With(name, value), Now: Epoch()})
			if result.Value.Kind() == feel.KindBoolean {
				decided++
			}
			outcome += result.Value.Text()
			if len(guard.Expression.Variables()) > 1 {
				outcome += value.Literal() // the result also depends on other variables, so keep every value
			}
		}
		if decided > most {
			best = nil
			seen = nil
			most = decided
		}
		if decided == most && !slices.Contains(seen, outcome) {
			best = append(best, value)
			seen = append(seen, outcome)
		}
	}
	return best
}

// checkValue checks a value against its declaration. The error starts with the variable's name.
func checkValue(variable engine.Variable, value feel.Value) error {
	if value.Kind() == feel.KindNull && !variable.Required {
		return nil
	}
	if variable.Type != "" && value.Kind().String() != variable.Type {
		advice := map[string]string{"string": " Put text in quotes.", "boolean": " Write true or false."}[variable.Type]
		return fmt.Errorf("%s is a %s, and %s is not.%s", variable.Name, variable.Type, value.Literal(), advice)
	}
	items := []feel.Value{value}
	if value.Kind() == feel.KindList && variable.Type == "list" {
		items = value.Items()
	}
	for _, item := range items {
		if len(variable.Values) > 0 && !slices.Contains(variable.Values, item.Text()) {
			return fmt.Errorf("%s is one of %s, and %s is not.", variable.Name, suggest.List(variable.Values), item.Literal())
		}
	}
	return nil
}
