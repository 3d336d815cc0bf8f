// Package workspaces decides which folder a call works in, and which folders a server may enter.
//
// Start at [Resolver.Resolve]. It never lets a caller with a token choose a folder that the server's operator did not allow.
//
// This package is not part of the promised API.
package workspaces

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/workspace/checkout"
	"github.com/lockstep/lockstep/internal/fspath"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/trace"
)

// RemoteAdvice tells a caller who may not choose a folder on the server what to do instead.
const RemoteAdvice = "To work on your own machine, have the client start `lockstep serve --remote URL`. To work on the server's disk, its operator passes --workspace."

// Resolver holds the rules for one process.
type Resolver struct {
	// Root, if set, is the default workspace, and the folder that any other must lie within. It has been through [RealFolder].
	Root string
	// Client is set if the process serves the client that started it.
	Client *Client
}

// NeedsRoots reports whether the client's roots decide the workspace. With a Root, they decide only between its worktrees.
func (r Resolver) NeedsRoots() bool { return r.Root == "" || r.HasWorktrees() }

// IsConfined reports whether a caller may not choose a workspace: it came with a token, and the operator set no Root.
func (r Resolver) IsConfined(caller auth.Caller) bool { return !caller.IsOwner() && r.Root == "" }

// Resolve returns the workspace for a call, from the client's roots and the folder that the call names, which may be "".
// It returns "" if the call names none, and no folder is a sensible default.
func (r Resolver) Resolve(caller auth.Caller, clientRoots []string, requested string) (string, error) {
	if r.IsConfined(caller) {
		return workingDirectoryOnly(requested)
	}
	roots := existingFolders(clientRoots)
	allowed := []string{r.Root}
	defaultFolder := r.Root
	if r.Root == "" {
		allowed = nil
		for _, root := range roots {
			allowed = append(allowed, projectOf(root))
		}
		defaultFolder = projectOf(Default(roots))
	}
	var where agentLocation
	if caller.IsOwner() { // Only the owner may leave the folders that the operator named.
		where = r.locate(defaultFolder, roots)
	}
	agentFolder, err := r.follow(defaultFolder, where)
	if requested == "" {
		return agentFolder, err
	}
	if !filepath.IsAbs(requested) && !strings.HasPrefix(requested, "~") {
		requested = filepath.Join(cmp.Or(agentFolder, defaultFolder), requested)
	}
	folder, err := RealFolder(requested)
	if err != nil {
		return "", enforcement.InvalidArgument.Refuse("The workspace %v. Pass the absolute path of the project's folder.", err)
	}
	if !isAllowed(folder, allowed, caller) {
		return "", enforcement.Forbidden.Refuse("The workspace %s lies outside %s. Pass a folder within, or leave workspace out.", folder, strings.Join(allowed, " and "))
	}
	if project := projectOf(folder); isAllowed(project, allowed, caller) {
		folder = project
	}
	if other, isElsewhere := checkout.CounterpartAt(folder, where.best()); isElsewhere && (!other.From.IsLinked() || other.To.IsLinked() && where.hook.BeforeCall) {
		return "", enforcement.WrongWorkspace.Refuse("You work in %s, and %s is another worktree. Leave workspace out, or move there first.", other.Folder, folder)
	}
	return folder, nil
}

// isAllowed reports whether a folder lies within one of the allowed ones or, for the owner, within the same in another worktree.
// If none is named, all are allowed.
func isAllowed(folder string, allowed []string, caller auth.Caller) bool {
	return len(allowed) == 0 || slices.ContainsFunc(allowed, func(root string) bool {
		return fspath.Contains(root, folder) || caller.IsOwner() && ContainsInAnyWorktree(root, folder)
	})
}

// ContainsInAnyWorktree reports whether a folder lies within root, or within the same folder in another worktree of its repository.
func ContainsInAnyWorktree(root, folder string) bool {
	return slices.ContainsFunc(checkout.SameFolders(root), func(same string) bool { return fspath.Contains(same, folder) })
}

func existingFolders(paths []string) []string {
	var folders []string
	for _, path := range paths {
		if folder, err := RealFolder(path); err == nil {
			folders = append(folders, folder)
		}
	}
	return folders
}

// workingDirectoryOnly returns the folder that the server was started in. It refuses any other without looking at the disk.
func workingDirectoryOnly(requested string) (string, error) {
	folder := Default(nil)
	requested = filepath.Clean(requested)
	if requested != "." && requested != folder {
		return "", enforcement.Forbidden.Refuse("This server opens no workspace that a caller names. %s", RemoteAdvice)
	}
	return folder, nil
}

// MayEnter reports whether this process may run commands in a session's workspace.
// A caller with a token may have started the session on another server, which allows other folders.
func (r Resolver) MayEnter(start trace.Start) bool {
	switch {
	case start.Owner == "" || start.Workspace == "":
		return true
	case r.Root != "":
		return fspath.Contains(r.Root, start.Workspace)
	}
	return start.Workspace == Default(nil)
}

// Default returns the first of the client's roots that could be a project or, if it has no roots, the working directory if that could.
// Otherwise it returns "".
func Default(clientRoots []string) string {
	candidates := clientRoots
	if len(candidates) == 0 {
		candidates = existingFolders([]string{"."})
	}
	if i := slices.IndexFunc(candidates, CouldBeProject); i >= 0 {
		return candidates[i]
	}
	return ""
}

// CouldBeProject reports whether a folder is neither the root of a file system, nor the user's home directory or above it.
func CouldBeProject(folder string) bool {
	userHome, _ := RealFolder("~/")
	return folder != filepath.Dir(folder) && !fspath.Contains(folder, userHome)
}

// RealFolder returns a folder's absolute path, with no symbolic link in it. Its error continues a sentence such as "the workspace".
func RealFolder(path string) (string, error) {
	// A path from a client's settings has been through no shell, so ~ is still there.
	if rest, ok := strings.CutPrefix(filepath.ToSlash(path), "~/"); ok {
		if userHome, err := os.UserHomeDir(); err == nil {
			path = filepath.Join(userHome, rest)
		}
	}
	resolved, err := fspath.Resolve(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%.200q does not exist", path)
	}
	if err != nil {
		return "", fmt.Errorf("%.200q cannot be opened: %w", path, err)
	}
	if info, err := os.Stat(resolved); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%.200q is not a folder", path)
	}
	return resolved, nil
}
