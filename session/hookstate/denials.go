package hookstate

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/lockstep/lockstep/enforcement/workspace/checkout"
	"github.com/lockstep/lockstep/internal/atomicfile"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/session/calllog"
	"github.com/lockstep/lockstep/session/chats"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/trace"
)

// This file records denials. A hook has no time to load a session, so it leaves each denial in a file, which whoever
// next locks the session moves into the record. No reader of the record can therefore miss one.

const maxReasonBytes = 1000

func denialsFolder(homeDir, index string) string {
	return filepath.Join(homeDir, "hooks", index+".denials")
}

// RecordDenial records that a tool was denied: in the chat's open session of this home, or else in the home's log.
// Paths are those to look for the session near.
func (h Hooks) RecordDenial(ctx context.Context, chat chats.Chat, paths []string, tool, reason string) {
	project, _ := checkout.ProjectRoot(chat.Dir)
	reason = h.Machine.Redactor(project).Text(reason)
	denial := trace.DenialPayload{Tool: clip.Text(tool, 80), Reason: clip.Text(reason, maxReasonBytes), Time: trace.Instant(time.Now())}
	for _, session := range h.SessionsOf(ctx, chat, paths, false) {
		name := fmt.Sprintf("%d-%s.json", time.Now().UnixNano(), rand.Text()[:8])
		err := chats.WriteFile(filepath.Join(denialsFolder(h.Home.Dir, session.Session), name), denial)
		if err == nil {
			return
		}
	}
	call := trace.Call{Tool: "hook " + denial.Tool, Time: denial.Time, Status: "error", Error: "DENIED", Message: denial.Reason}
	calllog.Log{Home: h.Home, Now: time.Now}.Write(calllog.Entry{Call: call})
}

// DenialCommitter returns a function that moves the denials that hooks have left for a locked session into its record.
func DenialCommitter(homeDir string, now func() time.Time) func(host.Locked) error {
	return func(locked host.Locked) error { return commitDenials(homeDir, locked, now) }
}

func commitDenials(homeDir string, locked host.Locked, now func() time.Time) error {
	c := hoststate.Session(locked)
	folder := denialsFolder(homeDir, c.Start.Session)
	entries, _ := os.ReadDir(folder)
	var rows []trace.StoredRow
	var files []string
	for _, entry := range entries {
		file := filepath.Join(folder, entry.Name())
		denial, isValid := chats.ReadFile[trace.DenialPayload](file)
		if isValid && filepath.Ext(file) == ".json" && !c.Ended() {
			rows = append(rows, c.Append(denial.Row(), trace.Instant(now())))
			files = append(files, file)
		}
	}
	if len(rows) == 0 {
		return nil
	}
	if err := locked.Commit(rows, true); err != nil {
		return err
	}
	for _, file := range files {
		_ = atomicfile.Remove(file) // One that stays is recorded twice.
	}
	UpdateCache(homeDir, c)
	return nil
}
