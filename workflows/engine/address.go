package engine

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/near"
)

// CorrelationKey is the entry of a sent event's variables that picks one of several waits for a message.
const CorrelationKey = "correlation_key"

// ErrUnavailable matches the errors of [Choose] and [Send], whose text is for whoever asked.
var ErrUnavailable = errors.New("not available")

type unavailable string

func (u unavailable) Error() string        { return string(u) }
func (u unavailable) Is(target error) bool { return target == ErrUnavailable }

func unavailablef(format string, args ...any) error { return unavailable(fmt.Sprintf(format, args...)) }

// Available yields all that may be chosen now, each option with its choice.
func (w Waits) Available() iter.Seq2[*Wait, Option] {
	return func(yield func(*Wait, Option) bool) {
		for wait := range w.Of(WaitChoice) {
			for _, option := range wait.Options {
				if !yield(wait, option) {
					return
				}
			}
		}
	}
}

// Events yields the waits that [Send] can end.
func (w Waits) Events() iter.Seq[*Wait] { return w.Of(WaitMessage, WaitSignal, WaitUserEvent) }

// Offers tells whether the wait has an option of that id.
func (w *Wait) Offers(id string) bool {
	return slices.ContainsFunc(w.Options, func(option Option) bool { return option.ID == id })
}

// Choose makes the event for an activity_id, or for several with commas between
// them. The oldest choice that offers them all takes them.
func Choose(state State, activityID string) (Event, error) {
	var ids []string
	for id := range strings.SplitSeq(activityID, ",") {
		id = strings.TrimSpace(id)
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	for wait := range state.Waits().Of(WaitChoice) {
		if (wait.Many || len(ids) == 1) && !slices.ContainsFunc(ids, func(id string) bool { return !wait.Offers(id) }) {
			return Pick(wait, ids...), nil
		}
	}
	var offered []string
	for _, option := range state.Waits().Available() {
		offered = append(offered, option.ID)
	}
	missing := slices.IndexFunc(ids, func(id string) bool { return !slices.Contains(offered, id) })
	if missing < 0 {
		return Event{}, unavailablef("%s cannot be chosen together. Choose one at a time.", near.List(ids))
	}
	reason := ""
	if explainer, ok := state.(Explainer); ok {
		reason = explainer.WhyUnavailable(ids[missing])
	}
	if reason == "" {
		reason = fmt.Sprintf("%.100q is not available.", ids[missing])
	}
	if len(offered) == 0 {
		return Event{}, unavailablef("%s There is nothing to choose now.", reason)
	}
	return Event{}, unavailablef("%s Available now: %s.", reason, near.List(offered))
}

// Send makes the event for a message, a signal or a user event. The name is
// the event's, in any case of letters, or its element's id. Where waits for a
// message are correlated, the variables pick one: by [CorrelationKey], or by the
// variable that the wait is correlated by. Otherwise the oldest takes it.
func Send(state State, name string, variables Attrs) (Event, error) {
	var named []*Wait
	var names []string
	for wait := range state.Waits().Events() {
		if strings.EqualFold(wait.Name, name) || wait.ElementID == name {
			named = append(named, wait)
		} else if len(names) < 100 && !slices.Contains(names, wait.Name) {
			names = append(names, wait.Name)
		}
	}
	if len(named) == 0 && len(names) == 0 {
		return Event{}, unavailablef("Nothing waits for %.100q, nor for any other event.", name)
	}
	if len(named) == 0 {
		return Event{}, unavailablef("Nothing waits for %.100q.%s", name, near.Hint(name, names))
	}
	if exact := slices.DeleteFunc(slices.Clone(named), func(w *Wait) bool { return w.Name != name }); len(exact) > 0 {
		named = exact
	}
	wait, err := correlate(named, variables)
	if err != nil {
		return Event{}, err
	}
	// What picked the wait is an address: it sets nothing.
	var payload Attrs
	for _, entry := range variables {
		if entry.Name != CorrelationKey && (entry.Name != wait.CorrelatedBy || !entry.Value.Equal(wait.Correlation.Value)) {
			payload = append(payload, entry)
		}
	}
	return Deliver(wait, payload), nil
}

func correlate(waits []*Wait, variables Attrs) (*Wait, error) {
	var keys []string
	addressed := false
	for _, wait := range waits {
		if wait.CorrelatedBy == "" {
			return wait, nil
		}
		key, given := variables.Lookup(CorrelationKey)
		if !given {
			key, given = variables.Lookup(wait.CorrelatedBy)
		}
		// As text, since a key that crossed a URL or a form has lost its type.
		own := wait.Correlation.Value.Text()
		if given && key.Text() == own {
			return wait, nil
		}
		addressed = addressed || given
		if len(keys) < 100 && !slices.Contains(keys, own) {
			keys = append(keys, own)
		}
	}
	if !addressed && len(keys) == 1 {
		return waits[0], nil
	}
	return nil, unavailablef("%q is awaited for %s = %s. Give one of them as the variable %s.",
		waits[0].Name, waits[0].CorrelatedBy, near.List(keys), CorrelationKey)
}
