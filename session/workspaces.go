package session

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/internal/place"
	"github.com/lockstep/lockstep/trace"
)

// realFolder returns a folder's absolute path, with no link in it. Its error completes a sentence.
func realFolder(path string) (string, error) {
	// No shell stands between a client's settings and us.
	if rest, ok := strings.CutPrefix(filepath.ToSlash(path), "~/"); ok {
		if user, err := os.UserHomeDir(); err == nil {
			path = filepath.Join(user, rest)
		}
	}
	resolved, err := place.Real(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%.200q does not exist", path)
	} else if err != nil {
		return "", fmt.Errorf("%.200q cannot be opened: %w", path, err)
	}
	if info, err := os.Stat(resolved); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%.200q is not a folder", path)
	}
	return resolved, nil
}

// workspaceFor settles a call's workspace. It is "" where none was named and none is fit to assume.
func (s *Service) workspaceFor(req Request, asked string) (string, error) {
	if req.From != nil {
		return s.options.Workspace, nil // what the call names is on the caller's machine
	}
	if s.confines(req.Caller) {
		return ownWorkspace(asked)
	}
	bounds := []string{s.options.Workspace}
	if s.NeedsRoots() {
		bounds = nil
		for _, root := range req.Roots {
			if folder, err := realFolder(root); err == nil {
				bounds = append(bounds, folder)
			}
		}
	}
	assumed := s.options.Workspace
	if assumed == "" {
		assumed = assumedWorkspace(bounds)
	}
	if asked == "" {
		return assumed, nil
	}
	if !filepath.IsAbs(asked) && !strings.HasPrefix(asked, "~") {
		asked = filepath.Join(assumed, asked)
	}
	folder, err := realFolder(asked)
	if err != nil {
		return "", enforcement.InvalidArgument.Refuse("The workspace %v. Pass the absolute path of the project's folder.", err)
	}
	if len(bounds) > 0 && !slices.ContainsFunc(bounds, func(bound string) bool { return place.Holds(bound, folder) }) {
		return "", enforcement.Forbidden.Refuse("The workspace %s lies outside %s. Pass a folder within, or leave workspace out.", folder, strings.Join(bounds, " and "))
	}
	return folder, nil
}

const adviseRemote = "To work on your own machine, have the client start `lockstep serve --remote URL`. To work on the server's disk, its operator passes --workspace."

// confines tells whether a caller has no say in the workspace: it came with a token, and the operator named no folder for such callers.
func (s *Service) confines(caller Caller) bool { return caller.Role != "" && s.options.Workspace == "" }

// ownWorkspace is the folder that the server was started in. It refuses any other without a look at the disk.
func ownWorkspace(asked string) (string, error) {
	own := assumedWorkspace(nil)
	asked = filepath.Clean(asked)
	if asked != "." && asked != own {
		return "", enforcement.Forbidden.Refuse("This server opens no workspace that a caller names. %s", adviseRemote)
	}
	return own, nil
}

// mayEnter tells whether this process may run commands in a session's workspace, which a token may have named to another server.
func (s *Service) mayEnter(start trace.Start) bool {
	switch {
	case start.Owner == "" || start.Workspace == "":
		return true
	case s.options.Workspace != "":
		return place.Holds(s.options.Workspace, start.Workspace)
	}
	return start.Workspace == assumedWorkspace(nil)
}

// assumedWorkspace is the client's first root, or else the working directory, but never / or the user's home directory.
func assumedWorkspace(roots []string) string {
	if len(roots) == 0 {
		if current, err := realFolder("."); err == nil {
			roots = []string{current}
		}
	}
	if i := slices.IndexFunc(roots, couldBeProject); i >= 0 {
		return roots[i]
	}
	return ""
}

func couldBeProject(folder string) bool {
	user, _ := realFolder("~/")
	return folder != filepath.Dir(folder) && !place.Holds(folder, user)
}
