package workspaces

import (
	"cmp"
	"os"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/workspace/checkout"
	"github.com/lockstep/lockstep/internal/fspath"
	"github.com/lockstep/lockstep/internal/parentprocess"
	"github.com/lockstep/lockstep/session/chats"
)

// This file works out where the agent is. A server's own folder does not tell: settings that a team has committed may
// name one checkout for all, and an agent can move to a worktree while the server runs.

// Client is the coding client that started this process, and that it serves on stdio. It must not be copied.
type Client struct {
	// ID identifies the client's process, or is "".
	ID    string
	Chats chats.Store
	// moved holds the sessions that the client has started or moved.
	moved sync.Map
	// warned holds the sessions that have been refused once for edits in another worktree.
	warned sync.Map
}

// lastSeen returns where the client's hooks last saw the agent, if they have.
func (c *Client) lastSeen() chats.Location {
	dir, _ := os.Getwd()
	location, _ := c.Chats.LocationOf(c.ID, dir)
	return location
}

// ForParent returns the resolver of a process that serves the client which started it. Root may be "", or any folder of a project.
func ForParent(root, homeDir string) Resolver {
	return Resolver{Root: projectOf(root), Client: &Client{ID: parentprocess.ID(), Chats: chats.Store{Home: homeDir}}}
}

// NoteMove lets hooks know that this process's client has started or moved a session.
func (r Resolver) NoteMove(index string) {
	if r.Client == nil {
		return
	}
	// A client takes a session up once, so the files need not be read for each of its calls.
	_, wasNoted := r.Client.moved.LoadOrStore(index, true)
	if !wasNoted {
		r.Client.Chats.Guess(r.Client.ID, r.Client.lastSeen(), index)
	}
}

// agentLocation is what is known about the agent's folder. Each field may be empty.
type agentLocation struct {
	// hook is where the client's hooks last saw the agent.
	hook chats.Location
	// root is one of the client's roots, and workingDir is the folder in which the client started the server.
	root, workingDir string
}

// locate gathers what is known about the agent's folder. Of several roots, it prefers one that goes with the folder.
func (r Resolver) locate(folder string, roots []string) agentLocation {
	var where agentLocation
	if len(roots) > 0 {
		where.root = roots[max(0, slices.IndexFunc(roots, func(root string) bool { return overlaps(folder, root) }))]
	}
	if r.Client != nil {
		where.hook = r.Client.lastSeen()
		where.workingDir = Default(nil)
	}
	return where
}

// best returns the most reliable of the folders.
func (w agentLocation) best() string {
	if w.hook.BeforeCall {
		return w.hook.Dir
	}
	return cmp.Or(w.root, w.workingDir)
}

// overlaps reports whether one folder holds the other, within one worktree.
func overlaps(folder, other string) bool {
	_, isElsewhere := checkout.CounterpartAt(folder, other)
	return !isElsewhere && (fspath.Contains(folder, other) || fspath.Contains(other, folder))
}

// projectOf returns the root of the project that holds a folder or, if there is none, the folder itself.
func projectOf(folder string) string {
	if root, found := checkout.ProjectRoot(folder); found && CouldBeProject(root) {
		return root
	}
	return folder
}

// follow returns the workspace for a call that names none: the server's folder, which may be "", or the one that the
// agent works in instead. It refuses where it cannot tell, or may not follow.
func (r Resolver) follow(folder string, where agentLocation) (string, error) {
	dir := where.best()
	if dir == "" {
		return folder, nil
	}
	target := folder
	project, isInProject := checkout.ProjectRoot(dir)
	if other, isElsewhere := checkout.CounterpartAt(folder, dir); isElsewhere {
		// A worktree is named on purpose, so the folder that the server happens to run in does not overrule it.
		if other.From.IsLinked() && !where.hook.BeforeCall && where.root == "" {
			return "", refuseAmbiguous(folder, other.Folder)
		}
		target = other.Folder
	} else if isInProject && CouldBeProject(project) && !overlaps(folder, project) {
		if r.Root != "" {
			return "", enforcement.WrongWorkspace.Refuse("This server was started for %s, and you work in %s. "+
				"Ask the person to run `lockstep init` there, and to start the client again.", folder, project)
		}
		target = project
	}
	seen, wasElsewhere := checkout.CounterpartAt(target, where.hook.Dir)
	switch {
	case !wasElsewhere || !seen.To.IsLinked():
	case overlaps(seen.Folder, where.workingDir):
		target = seen.Folder
	default:
		return "", refuseAmbiguous(target, seen.Folder)
	}
	if target == folder {
		return folder, nil
	}
	existing, err := RealFolder(target)
	if err != nil {
		return "", enforcement.WrongWorkspace.Refuse("You work in another worktree than %s, and there %v. Pass workspace: the absolute path of the project's folder.", folder, err)
	}
	return existing, nil
}

func refuseAmbiguous(folder, other string) error {
	return enforcement.WrongWorkspace.Refuse("The server's folder is %s, and you seem to work in another worktree, %s. "+
		"Call again with workspace: the one whose files you edit.", folder, other)
}

// Differs returns a workspace's counterpart, if an agent in dir has left the workspace for another worktree.
// An agent in the main checkout has not: it may have named a worktree that it edits from there.
func Differs(workspace, dir string) (counterpart string, differs bool) {
	other, isElsewhere := checkout.CounterpartAt(workspace, dir)
	return other.Folder, isElsewhere && other.To.IsLinked()
}

// RefuseOtherWorktree returns the refusal for an agent that works in another worktree than its session checks.
func RefuseOtherWorktree(index, workspace, other string) *enforcement.Refusal {
	return enforcement.WrongWorkspace.Refuse("Session %s checks %s, and you are working in another worktree, %s. "+
		"Go back, or call end_session and then start_session with that worktree as workspace.", index, workspace, other)
}

// RequireAgentIn refuses to check a session's workspace for an agent that works in another worktree.
func (r Resolver) RequireAgentIn(index, workspace string, clientRoots []string) error {
	own, isInGit := checkout.Find(workspace)
	if !isInGit || len(own.Others()) == 0 {
		return nil
	}
	where := r.locate(workspace, existingFolders(clientRoots))
	if r.Client != nil && !r.Client.Chats.Owns(chats.Chat{ID: where.hook.Chat, Client: r.Client.ID}, index, 0) {
		where.hook = chats.Location{} // That was another of the client's chats.
	}
	dirs := []string{where.hook.Dir}
	// The roots and the working directory may be from before the agent named a worktree. The main checkout is never named so.
	if !own.IsLinked() {
		dirs = append(dirs, where.best())
	}
	for _, dir := range dirs {
		if other, differs := Differs(workspace, dir); differs {
			return RefuseOtherWorktree(index, workspace, other)
		}
	}
	return nil
}

// HasWorktrees reports whether the server's default folder is in a repository with several worktrees.
func (r Resolver) HasWorktrees() bool {
	folder := r.Root
	if folder == "" {
		folder, _ = os.Getwd()
	}
	own, isInGit := checkout.Find(folder)
	return isInGit && len(own.Others()) > 0
}
