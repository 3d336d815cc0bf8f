package chats

import (
	"os"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/parentprocess"
)

func TestTheFrozenSampleOpens(t *testing.T) {
	s := Store{Home: "testdata/home-1"}
	first := Chat{ID: "c1"}
	if got, _ := s.LocationOf("41-900", "/src"); got != (Location{Chat: "c1", Dir: "/src/shop", BeforeCall: true}) {
		t.Errorf("the location is %+v", got)
	}
	if !s.Owns(first, "abcdef", 0) || s.Owns(Chat{ID: "c2", Client: "41-900"}, "abcdef", 0) {
		t.Error("the session is not the first chat's alone")
	}
	authorship := s.AuthorshipSince(first, "/src/shop", time.UnixMilli(0))
	if authorship.IsByOtherChat("src/a.go", time.UnixMilli(3000)) || authorship.IsByOtherChat("b.go", time.UnixMilli(1500)) {
		t.Error("a file that the chat named, or that is older than the other's command, is the other's")
	}
	if !authorship.IsByOtherChat("b.go", time.UnixMilli(3000)) {
		t.Error("a file that was written after the other chat's command is not that chat's")
	}
	actions := s.ActionsOf(first)
	if !actions.MayHaveWritten("/src/shop/a.go", time.Unix(1, 0)) || !actions.MayHaveWritten("/src/shop/b.go", time.Unix(3, 0)) {
		t.Error("a file that the chat named, or that was written during its command, is not its own")
	}
	if actions.MayHaveWritten("/src/shop/b.go", time.Unix(1, 0)) || actions.MayHaveWritten("/src/shop/a.go", time.Unix(5, 0)) {
		t.Error("a file that was written before the chat's command, or after its stop, is its own")
	}
	if got := s.Completions("/src/shop", time.Time{}); len(got) != 1 || got[0].From != "t1" || got[0].To != "t2" || !got[0].Judged || got[0].Started.Hour() != 8 {
		t.Errorf("the completions are %+v", got)
	}
}

func TestASessionOfAnUnknownChatHoldsTheFolderOnlyWhileItIsInUse(t *testing.T) {
	s := Store{Home: t.TempDir()}
	chat := Chat{ID: "c1", Client: "1-1"}
	s.Guess(parentprocess.ID(), Location{}, "running")
	s.Guess("2147483000-1", Location{}, "exited")
	if !s.Owns(chat, "running", time.Minute) {
		t.Error("a session in use holds nobody")
	}
	if s.Owns(chat, "running", 2*time.Hour) || s.Owns(chat, "exited", time.Minute) {
		t.Error("a forgotten session holds the chat")
	}
}

func TestLookingAtASessionTakesItUpOnlyIfItsClientHasExited(t *testing.T) {
	s := Store{Home: t.TempDir()}
	s.Take(Chat{ID: "c1", Client: parentprocess.ID()}, "running")
	s.Take(Chat{ID: "c1", Client: "2147483000-1"}, "exited")
	later := Chat{ID: "c2", Client: "1-1"}
	s.Join(later, "running")
	s.Join(later, "exited")
	if s.Owns(later, "running", 0) || !s.Owns(later, "exited", 0) {
		t.Errorf("it owns the running one: %v; the other: %v", s.Owns(later, "running", 0), s.Owns(later, "exited", 0))
	}
}

func TestIdleChatsAndKilledSubagentsAreForgotten(t *testing.T) {
	s := Store{Home: t.TempDir()}
	chat := Chat{ID: "../any text"}
	s.Mark(chat, Subagent("helper"))
	s.Prune(time.Now())
	if !s.HasSubagents(chat, time.Now()) || s.HasSubagents(chat, time.Now().Add(time.Hour)) {
		t.Error("a sub-agent does not count for just a while")
	}
	s.Prune(time.Now().Add(keepFor + time.Hour))
	if left, _ := os.ReadDir(s.path("chats")); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}
