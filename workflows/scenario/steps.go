package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/engine"
)

// action is what a step does to a case.
type action func(s *Simulation) error

// verb is a key that gives a step its action, such as complete.
type verb struct {
	name      string
	otherKeys string // the keys that may accompany it, separated by spaces
	read      func(d *decoder, keys map[string]*node) action
}

// verbs returns every action that a step can have.
func verbs() []verb {
	return []verb{
		{"complete", "outputs result checks change error instance", readComplete},
		{"answer", "checkpoint comment instance", readAnswer},
		{"wait", "", readWait},
		{"send", "variables", readSend},
		{"choose", "", readChoose},
		{"resolve", "", readResolve},
		{"cancel", "", readCancel},
		{"reactivate", "", readReactivate},
		{"close", "", readClose},
	}
}

// step is an action, expectations, or an action and then expectations.
type step struct {
	position
	act     action
	refused *string // the action must fail, with this in its reason
	expect  []expectation
}

// step reads one step of a scenario.
func (d *decoder) step(n *node) step {
	s := step{position: n.position}
	var names []string
	for _, v := range verbs() {
		names = append(names, v.name)
		if slices.ContainsFunc(n.fields, func(f field) bool { return f.key.text == v.name }) {
			keys := d.object(n, "A step with "+v.name, v.name+" expect refused "+v.otherKeys)
			s.act = v.read(d, keys)
			s.expect = d.expectations(keys["expect"])
			if refused := keys["refused"]; refused != nil {
				s.refused = new(d.text(refused))
			}
			return s
		}
	}
	s.expect = d.expectations(d.object(n, "A step", strings.Join(names, " ")+" expect")["expect"])
	if len(s.expect) == 0 {
		d.failf(n.position, "This step does nothing. Give it one of: %s, expect.", strings.Join(names, ", "))
	}
	return s
}

// run performs the step's action, and then checks its expectations. It returns the first failure,
// or nil.
func (s step) run(sim *Simulation) *Error {
	if s.act != nil {
		err := sim.atomically(func() error { return s.act(sim) })
		switch {
		case s.refused == nil && err != nil:
			return s.errorf("%v", err)
		case s.refused != nil && err == nil:
			return s.errorf("Expected this step to be refused, but it went through.")
		case s.refused != nil && !strings.Contains(err.Error(), *s.refused):
			return s.errorf("Expected a refusal with %q, but it was: %v", *s.refused, err)
		}
	}
	for _, e := range s.expect {
		if err := e.check(sim); err != nil {
			return e.errorf("%v", err)
		}
	}
	return nil
}

// Do carries out one step of a scenario, typed on one line, such as
// `complete: plan, outputs: {risk: high}`. The first colon may be left out.
func (s *Simulation) Do(line string) error {
	line = strings.TrimSpace(line)
	if word, rest, _ := strings.Cut(line, " "); !strings.Contains(word, ":") {
		line = word + ": " + rest
	}
	d := new(decoder)
	typed := d.step(d.parse([]byte("{" + line + "}")))
	if d.err != nil {
		return d.err
	}
	if err := typed.run(s); err != nil {
		return err
	}
	return nil
}

// instance reads which of several open instances a step means. The default is 1.
func (d *decoder) instance(n *node) int {
	if n == nil {
		return 1
	}
	instance, ok := n.value.AsInt()
	if !ok || instance < 1 {
		d.failf(n.position, "instance counts the open ones from 1, oldest first.")
	}
	return int(instance)
}

// findWait returns the wait of that kind at an element, or at any element if id is "". The instance
// counts from 1, oldest first.
func (s *Simulation) findWait(kind engine.WaitKind, id string, instance int) (*engine.Wait, error) {
	seen := 0
	for wait := range s.state.Waits().Of(kind) {
		if id == "" || wait.ElementID == id {
			seen++
			if seen == instance {
				return wait, nil
			}
		}
	}
	if seen > 0 {
		return nil, fmt.Errorf("Only %d of %s are open, so there is no instance %d.", seen, id, instance)
	}
	return nil, fmt.Errorf("No %s is open.%s %s", strings.TrimSpace(string(kind)+" "+id), s.spellingHint(id), s.Summary())
}

// readAnswer reads a step that answers a checkpoint, by an option's id or label.
func readAnswer(d *decoder, keys map[string]*node) action {
	answer := d.text(keys["answer"])
	id := d.text(keys["checkpoint"])
	comment := d.text(keys["comment"])
	instance := d.instance(keys["instance"])
	return func(s *Simulation) error {
		wait, err := s.findWait(engine.WaitCheckpoint, id, instance)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(wait.Options, func(o engine.Option) bool { return o.ID == answer })
		if i < 0 {
			i = slices.IndexFunc(wait.Options, func(o engine.Option) bool { return o.Label == answer })
		}
		if i < 0 {
			return fmt.Errorf("%s has no option %q.%s", wait.ElementID, answer, suggest.Hint(answer, optionIDs(wait)))
		}
		return s.Apply(engine.Answer(wait, wait.Options[i].ID, comment))
	}
}

var daysPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:(\d{1,5})d)?(.*)$`) })

// parseDuration reads 90s, 2h30m or 3d, and ISO 8601 from days down.
func parseDuration(text string) (time.Duration, error) {
	text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
	if iso, ok := strings.CutPrefix(text, "p"); ok {
		date, clock, _ := strings.Cut(iso, "t")
		if date != "" && !strings.HasSuffix(date, "d") {
			return 0, errors.New("months and years have no fixed length")
		}
		text = date + clock
	}
	match := daysPattern().FindStringSubmatch(text)
	if match == nil || text == "" {
		return 0, errors.New("no duration")
	}
	days, _ := strconv.Atoi(match[1])
	rest, err := time.ParseDuration(cmp.Or(match[2], "0s"))
	return time.Duration(days)*24*time.Hour + rest, err
}

func readWait(d *decoder, keys map[string]*node) action {
	duration, err := parseDuration(d.text(keys["wait"]))
	if err != nil || duration < 0 {
		d.failf(keys["wait"].position, "%q is not a length of time. Write it as 90s, 2h30m, 3d or PT2H.", keys["wait"].text)
	}
	return func(s *Simulation) error { return s.Pass(duration) }
}

// readSend reads a step that sends a message, a signal or an event.
func readSend(d *decoder, keys map[string]*node) action {
	name := d.text(keys["send"])
	variables := d.variables(keys["variables"])
	return func(s *Simulation) error {
		event, err := engine.Send(s.state, name, variables)
		if err != nil {
			return err
		}
		if err := s.checkUnprotected(event.Variables(), nil); err != nil {
			return err
		}
		return s.Apply(event)
	}
}

func readChoose(d *decoder, keys map[string]*node) action {
	ids := strings.Join(d.texts(keys["choose"]), ",")
	return func(s *Simulation) error {
		event, err := engine.Choose(s.state, ids)
		if err != nil {
			return err
		}
		return s.Apply(event)
	}
}

func readResolve(d *decoder, keys map[string]*node) action {
	variables := d.variables(keys["resolve"])
	return func(s *Simulation) error {
		wait, err := s.findWait(engine.WaitIncident, "", 1)
		if err != nil {
			return err
		}
		return s.Apply(engine.Resolve(wait, variables))
	}
}

func readCancel(d *decoder, keys map[string]*node) action {
	reason := d.text(keys["cancel"])
	return func(s *Simulation) error { return s.Apply(engine.Cancel(reason)) }
}

func readReactivate(d *decoder, keys map[string]*node) action {
	variables := d.variables(keys["reactivate"])
	return func(s *Simulation) error { return s.Apply(engine.Reactivate(variables)) }
}

func readClose(*decoder, map[string]*node) action {
	return func(s *Simulation) error { return s.Apply(engine.Close()) }
}
