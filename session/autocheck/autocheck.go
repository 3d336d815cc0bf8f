// Package autocheck holds a chat that has no session to the policy of its workspace: it keeps track of what the chat
// edits, and judges that when the chat stops.
//
// Start at [Checker.BeforeTool] and [Checker.AtStop]. A chat's turn begins with its first tool that could write, and ends
// when it stops. What changes between its turns, and what other chats write, is moved into its base and so is never
// counted against it. The package must never run a command unless a person has agreed to the policy, or plant a fault.
//
// This package is not part of the promised API.
package autocheck

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/lockstep/lockstep/enforcement/policy"
	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/changes"
	"github.com/lockstep/lockstep/enforcement/workspace/checkout"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/internal/fspath"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/chats"
	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/hookstate"
)

// Checker applies the policies of a home's workspaces.
type Checker struct {
	Home home.Home
	// Open opens the home's service with some options, calls run, and closes it.
	Open func(ctx context.Context, options session.Options, run func(*session.Service) error) error
}

func (c Checker) chats() chats.Store { return chats.Store{Home: c.Home.Dir} }

// policyAt returns the project that holds a path, and its policy. It reports false if that asks nothing of a chat.
func (c Checker) policyAt(path string) (root string, agreed config.Policy, isOn bool) {
	root, found := checkout.ProjectRoot(path)
	if !found {
		return "", "", false
	}
	agreed = workspace.AgreedPolicy(c.Home.Dir, root)
	return root, agreed, asksAnything(agreed)
}

func asksAnything(agreed config.Policy) bool {
	return agreed == config.PolicyCheck || agreed == config.PolicyWorkflow
}

// ProjectWithPolicy returns the project that holds a path, and whether its policy asks anything of a chat with no session.
func (c Checker) ProjectWithPolicy(path string) (root string, isOn bool) {
	root, _, isOn = c.policyAt(path)
	return root, isOn
}

// Introduction returns what a chat that begins in a folder is told, or "".
func (c Checker) Introduction(ctx context.Context, dir string) string {
	root, agreed, isOn := c.policyAt(dir)
	if !isOn {
		return ""
	}
	var ids []string
	// After an error, the bundled workflows are named.
	_ = c.Open(ctx, session.Options{Workspace: root}, func(service *session.Service) error {
		listing, err := service.AsOwner().Catalog(ctx)
		for _, entry := range listing.Entries {
			ids = append(ids, entry.ID())
		}
		return err
	})
	return policy.Introduction(ids, agreed)
}

// BeforeTool notes that a chat is about to use a tool that could write, and returns why it may not, or "".
// Sessions are the chat's open ones.
func (c Checker) BeforeTool(ctx context.Context, chat chats.Chat, use policy.ToolUse, sessions []hookstate.OpenSession) string {
	byProject := pathsByProject(chat.Dir, use.Paths())
	for root, paths := range byProject {
		_, agreed, isOn := c.policyAt(root)
		if !isOn {
			continue
		}
		// The home holds the agreement to the policy, and the tree on which the chat began.
		isInHome := fspath.Contains(c.Home.Dir, root)
		if reason := policy.WhyNotWriteHome(use, hookstate.HomeFolder(c.Home.Dir)); reason != "" && !isInHome {
			return reason
		}
		tracked := c.tracker(chat, root)
		if err := tracked.beginTurn(ctx); err != nil {
			continue // The stop hook says that the chat was not judged.
		}
		if agreed == config.PolicyWorkflow && !hasSessionFor(root, sessions) {
			if path := tracked.firstCodePath(ctx, paths); path != "" {
				return policy.NeedsSessionReason(path)
			}
		}
	}
	for root, paths := range byProject {
		c.chats().NoteWrites(chat, root, paths, time.Now())
		if use.MayWriteOthers {
			c.chats().NoteCommand(chat, root, time.Now())
		}
	}
	return ""
}

// pathsByProject returns the projects that hold the agent's folder or any of the paths, each with its paths as relative ones.
func pathsByProject(dir string, paths []string) map[string][]string {
	byProject := map[string][]string{}
	if root, found := checkout.ProjectRoot(dir); found {
		byProject[root] = nil
	}
	for _, path := range paths {
		if root, found := checkout.ProjectRoot(path); found {
			relative, _ := fspath.Relative(root, path)
			byProject[root] = append(byProject[root], relative)
		}
	}
	return byProject
}

// hasSessionFor reports whether one of the sessions works in a project, or in another worktree of it, as the session of
// a sub-agent's chat does.
func hasSessionFor(root string, sessions []hookstate.OpenSession) bool {
	folders := checkout.SameFolders(root)
	return slices.ContainsFunc(sessions, func(open hookstate.OpenSession) bool { return hookstate.IsNear(open.Workspace, folders) })
}

// firstCodePath returns the first of some paths that is code, or "". What git ignores is not.
func (t *tracker) firstCodePath(ctx context.Context, paths []string) string {
	store, err := t.openStore(ctx)
	if err != nil {
		return ""
	}
	for _, path := range codePaths(paths) {
		if isWatched, _ := store.Trees.Watches(ctx, path); isWatched && !isEmptyFolder(filepath.Join(t.workspace, path)) {
			return path
		}
	}
	return ""
}

func isEmptyFolder(path string) bool {
	entries, err := os.ReadDir(path)
	return err == nil && len(entries) == 0
}

// codePaths returns the paths that are not documentation.
func codePaths(paths []string) []string {
	roles := changes.Roles(paths, nil)
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return roles[path] == source.Docs })
}
