package engine

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/suggest"
)

// CorrelationKey names the variable of a sent event that selects one of several waits for the same
// message.
const CorrelationKey = "correlation_key"

// ErrUnavailable matches the errors of [Choose] and [Send]. Their text is meant to be shown to the
// caller.
var ErrUnavailable = errors.New("not available")

// unavailableError is an error that matches [ErrUnavailable] and has a message of its own.
type unavailableError string

func (u unavailableError) Error() string        { return string(u) }
func (u unavailableError) Is(target error) bool { return target == ErrUnavailable }

func unavailablef(format string, args ...any) error {
	return unavailableError(fmt.Sprintf(format, args...))
}

// Available yields every option that may be chosen now, with the choice that offers it.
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

// Offers reports whether the wait has an option with that id.
func (w *Wait) Offers(id string) bool {
	return slices.ContainsFunc(w.Options, func(option Option) bool { return option.ID == id })
}

// Choose returns the event that picks the option activityID, or several options if their ids are
// separated by commas. The event goes to the oldest choice that offers all of them.
func Choose(state State, activityID string) (Event, error) {
	var ids []string
	for id := range strings.SplitSeq(activityID, ",") {
		id = strings.TrimSpace(id)
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	for wait := range state.Waits().Of(WaitChoice) {
		lacksOne := slices.ContainsFunc(ids, func(id string) bool { return !wait.Offers(id) })
		if !lacksOne && (wait.Many || len(ids) == 1) {
			return Pick(wait, ids...), nil
		}
	}
	return Event{}, explainUnavailable(state, ids)
}

// explainUnavailable returns the error for ids that no single choice offers.
func explainUnavailable(state State, ids []string) error {
	var offered []string
	for _, option := range state.Waits().Available() {
		offered = append(offered, option.ID)
	}
	missing := slices.IndexFunc(ids, func(id string) bool { return !slices.Contains(offered, id) })
	if missing < 0 {
		return unavailablef("%s cannot be chosen together. Choose one at a time.", suggest.List(ids))
	}
	reason := ""
	if explainer, ok := state.(Explainer); ok {
		reason = explainer.WhyUnavailable(ids[missing])
	}
	if reason == "" {
		reason = fmt.Sprintf("%.100q is not available.", ids[missing])
	}
	if len(offered) == 0 {
		return unavailablef("%s There is nothing to choose now.", reason)
	}
	return unavailablef("%s Available now: %s.", reason, suggest.List(offered))
}

// Send returns the event that delivers a message, a signal or a user event. The name is the event's
// name, compared without regard to case, or the id of its element.
//
// If the waits for a message are correlated, the variables select one of them, either by
// [CorrelationKey] or by the variable that the wait is correlated by. Otherwise the oldest wait
// gets the message.
func Send(state State, name string, variables Attrs) (Event, error) {
	var matching []*Wait
	var otherNames []string
	for wait := range state.Waits().Events() {
		if strings.EqualFold(wait.Name, name) || wait.ElementID == name {
			matching = append(matching, wait)
		} else if len(otherNames) < 100 && !slices.Contains(otherNames, wait.Name) {
			otherNames = append(otherNames, wait.Name)
		}
	}
	if len(matching) == 0 && len(otherNames) == 0 {
		return Event{}, unavailablef("Nothing waits for %.100q, nor for any other event.", name)
	}
	if len(matching) == 0 {
		return Event{}, unavailablef("Nothing waits for %.100q.%s", name, suggest.Hint(name, otherNames))
	}
	if exact := slices.DeleteFunc(slices.Clone(matching), func(w *Wait) bool { return w.Name != name }); len(exact) > 0 {
		matching = exact
	}
	wait, err := correlate(matching, variables)
	if err != nil {
		return Event{}, err
	}
	// The variable that selected the wait is only an address, so it is left out of the payload.
	var payload Attrs
	for _, entry := range variables {
		if entry.Name != CorrelationKey && (entry.Name != wait.CorrelatedBy || !entry.Value.Equal(wait.Correlation.Value)) {
			payload = append(payload, entry)
		}
	}
	return Deliver(wait, payload), nil
}

// correlate selects the wait whose correlation key matches the variables. If the variables hold no
// key and all the waits share one, it returns the oldest.
func correlate(waits []*Wait, variables Attrs) (*Wait, error) {
	var keys []string
	anyKeyGiven := false
	for _, wait := range waits {
		if wait.CorrelatedBy == "" {
			return wait, nil
		}
		key, hasKey := variables.Lookup(CorrelationKey)
		if !hasKey {
			key, hasKey = variables.Lookup(wait.CorrelatedBy)
		}
		// Keys are compared as text, because a key that crossed a URL or a form has lost its type.
		waitKey := wait.Correlation.Value.Text()
		if hasKey && key.Text() == waitKey {
			return wait, nil
		}
		anyKeyGiven = anyKeyGiven || hasKey
		if len(keys) < 100 && !slices.Contains(keys, waitKey) {
			keys = append(keys, waitKey)
		}
	}
	if !anyKeyGiven && len(keys) == 1 {
		return waits[0], nil
	}
	return nil, unavailablef("%q is awaited for %s = %s. Give one of them as the variable %s.",
		waits[0].Name, waits[0].CorrelatedBy, suggest.List(keys), CorrelationKey)
}
