package console

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/server/layout"
	"github.com/lockstep/lockstep/server/middleware"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/query"
	"github.com/lockstep/lockstep/session/view"
)

// question is an open checkpoint as a form.
type question struct {
	view.OpenCheckpoint
	// ID differs for each visit to the checkpoint, so that what was typed for one never shows up in the next.
	ID      string
	Back    string
	InInbox bool
}

func questionsOf(open []view.OpenCheckpoint, r *http.Request, inInbox bool) []question {
	questions := make([]question, len(open))
	for i, checkpoint := range open {
		questions[i] = question{OpenCheckpoint: checkpoint, ID: fmt.Sprintf("ask-%s-%d", checkpoint.Session, checkpoint.Visit),
			Back: r.URL.RequestURI(), InInbox: inInbox}
	}
	return questions
}

func showInbox(w http.ResponseWriter, r *http.Request) error {
	open, next, err := middleware.Scope(r).Inbox(r.Context(), query.Filter{Cursor: r.FormValue("cursor"), Limit: sessionsPerPage})
	if err != nil {
		return err
	}
	title := "Inbox"
	if len(open) > 0 {
		title = fmt.Sprintf("Inbox (%d)", len(open))
	}
	return show(w, r, layout.Page{Title: title, Section: layout.Inbox, Live: true, Reloads: len(open) == 0}, "inbox",
		map[string]any{"Questions": questionsOf(open, r, true), "Pager": pagerOf(r.URL, "cursor", next)})
}

func answerCheckpoint(w http.ResponseWriter, r *http.Request) error {
	visit, err := strconv.ParseInt(r.PostFormValue("visit"), 10, 64)
	if err != nil || visit == 0 {
		return enforcement.InvalidArgument.Refuse("This form does not say which question it answers. Open the inbox, and answer there.")
	}
	_, err = middleware.Scope(r).Answer(r.Context(), r.PathValue("session"),
		session.Answering{CheckpointID: r.PostFormValue("checkpoint"), Visit: visit, OptionID: r.PostFormValue("option"), Comment: formText(r, "comment")})
	return redirectOnSuccess(w, r, r.PostFormValue("back"), err)
}

// formText returns a text field of a form as trimmed, valid UTF-8, with the CRLF line ends that browsers send changed to LF.
func formText(r *http.Request, field string) string {
	return strings.TrimSpace(strings.ToValidUTF8(strings.ReplaceAll(r.PostFormValue(field), "\r\n", "\n"), "\uFFFD"))
}
