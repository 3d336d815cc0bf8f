package autocheck

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/lockstep/lockstep/enforcement/policy"
	"github.com/lockstep/lockstep/enforcement/workspace/changes"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/tree"
	"github.com/lockstep/lockstep/session/chats"
)

// editState is what is stored about a chat's edits in one workspace. Its trees are hashes under the frozen Rules.
type editState struct {
	Workspace string `json:"workspace"`
	Rules     string `json:"rules,omitempty"`
	// Base is the tree on which the chat began, and Judged the one that its last verdict was on. Both include what
	// others have changed since.
	Base   string `json:"base,omitempty"`
	Judged string `json:"judged,omitempty"`
	// JudgedAt is when the chat last had no edit that waited for a verdict.
	JudgedAt time.Time `json:"judged_at,omitzero"`
	// Seen and Commit are the workspace's tree and commit when the chat's turn began or, between turns, ended.
	Seen   string `json:"seen,omitempty"`
	Commit string `json:"commit,omitempty"`
	// TurnBegan is zero between turns.
	TurnBegan time.Time `json:"turn_began,omitzero"`
	// Problem says why the workspace could not be read when the turn began.
	Problem string `json:"problem,omitempty"`
	// Running is the session of a check that has not ended. The client may have killed its hook.
	Running string `json:"running,omitempty"`
	// Outcome is the last verdict, while the agent is being sent back for it.
	Outcome *outcome `json:"outcome,omitempty"`
	// Returns counts how often the agent has been sent back, and for what.
	Returns policy.Returns `json:"returns,omitzero"`
}

// tracker follows one chat's edits in one workspace.
type tracker struct {
	Checker
	chat      chats.Chat
	workspace string
	folder    string
	state     editState
}

func (c Checker) tracker(chat chats.Chat, workspace string) *tracker {
	t := &tracker{Checker: c, chat: chat, workspace: workspace, folder: c.chats().Folder(chat, workspace)}
	t.load()
	return t
}

// trackers returns one for each workspace that a chat has worked in.
func (c Checker) trackers(chat chats.Chat) []*tracker {
	var all []*tracker
	for _, folder := range c.chats().Folders(chat) {
		t := &tracker{Checker: c, chat: chat, folder: folder}
		t.load()
		t.workspace = t.state.Workspace
		if _, err := os.Stat(t.workspace); err == nil {
			all = append(all, t)
		}
	}
	return all
}

func (t *tracker) statePath() string { return filepath.Join(t.folder, "state.json") }

func (t *tracker) load() { t.state, _ = chats.ReadFile[editState](t.statePath()) }

func (t *tracker) save() error {
	t.state.Workspace = t.workspace
	return chats.WriteFile(t.statePath(), t.state)
}

func (t *tracker) isInTurn() bool { return !t.state.TurnBegan.IsZero() }

// openStore returns the chat's store. On first use it freezes git's rules, so that a later .gitignore hides no edit.
func (t *tracker) openStore(ctx context.Context) (store changes.Store, err error) {
	store = changes.Store{Workspace: t.workspace, Folder: filepath.Join(t.folder, "changes")}
	trees := filepath.Join(t.folder, "trees")
	if t.state.Base == "" {
		store.Trees, err = tree.Begin(ctx, t.workspace, trees)
	} else {
		store.Trees, err = tree.Resume(ctx, t.workspace, trees, t.state.Rules)
	}
	return store, err
}

// beginTurn notes how the workspace stands before the chat's first tool of a turn. Later calls in the turn do nothing.
func (t *tracker) beginTurn(ctx context.Context) error {
	if !t.isInTurn() {
		// An agent may use several tools at once.
		unlock, err := t.Home.Lock(ctx, chats.LockName(t.chat))
		if err != nil {
			return err
		}
		defer unlock()
		t.load()
		if err := t.beginTurnLocked(ctx); err != nil {
			return err
		}
	}
	if t.state.Problem != "" {
		return errors.New(t.state.Problem)
	}
	return nil
}

func (t *tracker) beginTurnLocked(ctx context.Context) error {
	if t.isInTurn() {
		return nil
	}
	began := time.Now()
	t.state.Problem = ""
	if err := t.adoptWorkspace(ctx); err != nil {
		t.state = editState{Problem: err.Error()}
	}
	t.state.TurnBegan = began
	return t.save()
}

// adoptWorkspace counts all that has changed since the chat's last turn as other people's work.
func (t *tracker) adoptWorkspace(ctx context.Context) error {
	store, err := t.openStore(ctx)
	if err != nil {
		return err
	}
	current, err := store.Trees.Hash(ctx)
	if err != nil {
		return err
	}
	if err := store.KeepUncommitted(ctx, current); err != nil {
		return err
	}
	store.ForgetCommits()
	if err := store.RecordCommits(ctx); err != nil {
		return err
	}
	if t.state.Base == "" {
		t.state = editState{Rules: store.Trees.RulesDigest(), Base: current, Judged: current, JudgedAt: time.Now(), Seen: current}
	}
	edits, err := store.Diff(ctx, t.state.Seen, current)
	if err != nil {
		return err
	}
	t.state.Seen = current
	t.state.Commit = store.Head(ctx)
	return t.adopt(ctx, store, edits)
}

// adopt moves edits that are not the chat's into the trees that its own are counted from.
func (t *tracker) adopt(ctx context.Context, store changes.Store, edits []changes.Entry) error {
	base, err := store.Apply(ctx, t.state.Base, edits)
	if err != nil {
		return err
	}
	judged, err := store.Apply(ctx, t.state.Judged, edits)
	if err != nil {
		return err
	}
	t.state.Base = base
	t.state.Judged = judged
	return nil
}

// catchUp looks at the workspace as the chat stops. It adopts what a session's base would, such as the commits that
// have arrived, and the files that other chats have written. It leaves the current tree in Seen.
func (t *tracker) catchUp(ctx context.Context, store changes.Store) error {
	inspection, err := store.Trees.Inspect(ctx)
	if err != nil {
		return err
	}
	current := inspection.Tree
	var foreign []changes.Entry
	commit := store.Head(ctx)
	if t.state.Commit != "" && commit != "" && commit != t.state.Commit {
		foreign, err = store.Arrived(ctx, t.state.Commit)
		if err != nil {
			return err
		}
	}
	edits, err := store.Diff(ctx, t.state.Seen, current)
	if err != nil {
		return err
	}
	authorship := t.chats().AuthorshipSince(t.chat, t.workspace, t.state.TurnBegan)
	for _, edit := range edits {
		isByOtherChat := authorship.IsByOtherChat
		if edit.New.ID == "" {
			isByOtherChat = authorship.IsRemovedByOtherChat
		}
		if isByOtherChat(edit.Path, modifiedAt(filepath.Join(t.workspace, edit.Path))) {
			foreign = append(foreign, edit)
		}
	}
	for _, path := range inspection.Dropped {
		foreign = append(foreign, changes.Entry{Path: path})
	}
	t.state.Seen = current
	t.state.Commit = commit
	if err := t.adopt(ctx, store, foreign); err != nil {
		return err
	}
	updates, err := store.SubmoduleUpdates(ctx, t.state.Base, t.state.Judged, current)
	if err != nil {
		return err
	}
	return t.adopt(ctx, store, updates)
}

// modifiedAt returns when a file was last written or, for one that has been removed, the nearest folder above it.
func modifiedAt(path string) time.Time {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if info, err := os.Lstat(path); err == nil {
			return info.ModTime()
		}
	}
	return time.Time{}
}

// unjudged returns the code that the chat has edited since its last verdict, and that no completed session has judged.
// InWorkflow is true if sessions that judge nothing were completed on all of it.
func (t *tracker) unjudged(ctx context.Context, store changes.Store) (paths []string, inWorkflow bool, err error) {
	reached := t.state.Judged
	allJudged := true
	for _, completion := range t.chats().Completions(t.workspace, t.state.JudgedAt) {
		// A session that the chat took over began before any of its edits.
		beganEarlier := completion.Started.Before(t.state.JudgedAt)
		if completion.From == completion.To || !beganEarlier && !t.isSameCode(ctx, store, completion.From, reached) {
			continue
		}
		// A session's verdict and waivers stand, so the chat's next change is counted from its end.
		allJudged = allJudged && completion.Judged
		if allJudged && t.isKnown(ctx, store, completion.To) {
			t.state.Base = completion.To
			t.state.Judged = completion.To
			t.state.Outcome = nil
		}
		reached = completion.To
	}
	paths, err = t.changedCode(ctx, store, t.state.Judged, t.state.Seen)
	return paths, t.isSameCode(ctx, store, reached, t.state.Seen), err
}

// isKnown reports whether the chat's store has a tree that a session ended on.
func (t *tracker) isKnown(ctx context.Context, store changes.Store, hash string) bool {
	_, err := store.Trees.Files(ctx, hash)
	return err == nil
}

func (t *tracker) changedCode(ctx context.Context, store changes.Store, from, to string) ([]string, error) {
	changed, err := store.Trees.Changed(ctx, from, to)
	// A config is in use only once a person has trusted it, so a change to it is that person's.
	changed = slices.DeleteFunc(changed, func(path string) bool { return path == config.Path })
	return codePaths(changed), err
}

func (t *tracker) isSameCode(ctx context.Context, store changes.Store, from, to string) bool {
	changed, err := t.changedCode(ctx, store, from, to)
	return err == nil && len(changed) == 0
}

// endTurn stores the state, with whatever changes next counting as other people's work.
func (t *tracker) endTurn() {
	t.state.TurnBegan = time.Time{}
	_ = t.save() // If the turn stays open, the chat is judged on more than it did.
}
