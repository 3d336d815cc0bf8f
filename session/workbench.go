package session

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/afero"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/internal/place"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Team is what a [Workbench] asks of the server outside any call.
type Team interface {
	// Post is how a session stands for a hook, with its view if it is to be recalled.
	Post(ctx context.Context, index string, recall bool) (Post, error)
	IsOpen(ctx context.Context, index string, activity engine.Key) (bool, error)
}

// Workbench is the developer's end of the sessions that a team's server keeps. It hashes the workspace and runs
// its checks, under the config that is trusted on this machine. The server names checks, and never a command.
type Workbench struct {
	// local has no host: it stands for this machine's home, trust and running checks.
	local   *Service
	team    Team
	folder  string
	machine string

	mu sync.Mutex
	// unanswered holds, by call, the keys of those that the server may or may not have taken.
	unanswered map[string]string
	// undelivered holds, by handle, runs that the server has yet to take.
	undelivered map[string][]evidence.Results
}

const (
	remotesFolder = "remotes"
	markFormat    = "lockstep-remote-session/1\n"
)

// RemoteFolder is where a home keeps what belongs to the server at a URL. A home of "" is the default.
func RemoteFolder(home, url string) (folder string, err error) {
	if home == "" {
		home, err = DefaultHome()
	}
	sum := sha256.Sum256([]byte(url))
	return filepath.Join(home, remotesFolder, hex.EncodeToString(sum[:8])), err
}

// RemotesInUse lists the folders, as [RemoteFolder] gives them, of the servers that may have
// an open session of this machine's: the one of that index or, for "", any.
func RemotesInUse(home, index string) (folders []string) {
	if home == "" {
		home, _ = DefaultHome()
	}
	entries, _ := os.ReadDir(filepath.Join(home, remotesFolder))
	for _, entry := range entries {
		folder := filepath.Join(home, remotesFolder, entry.Name())
		if _, err := os.Stat(filepath.Join(folder, "open", index)); err == nil && (fitsPath(index) || index == "" && AnyOpen(folder)) {
			folders = append(folders, folder)
		}
	}
	return folders
}

// NewWorkbench reads the options' Home, Workspace, Patience and Providers. It reaches no server yet.
func NewWorkbench(options Options, url string, team Team) (*Workbench, error) {
	if err := options.complete(); err != nil {
		return nil, err
	}
	w := &Workbench{local: &Service{options: options, home: home.Home{FS: options.FS, Dir: options.Home}}, team: team,
		unanswered: map[string]string{}, undelivered: map[string][]evidence.Results{}}
	w.machine, _ = os.Hostname()
	if w.machine == "" {
		w.machine = "unnamed"
	}
	var err error
	w.folder, err = RemoteFolder(options.Home, url)
	w.local.machine = newMachine(options, w.folder)
	return w, err
}

// Close stops the checks that still run.
func (w *Workbench) Close() {
	w.local.jobs.stop("")
	w.local.machine.Close()
}

// NewSubmission returns one that names this machine, and has no evidence yet.
func (w *Workbench) NewSubmission() Submission {
	return Submission{Submission: evidence.Submission{Version: evidence.Version, From: w.machine}}
}

// NeedsRoots is [Service.NeedsRoots].
func (w *Workbench) NeedsRoots() bool { return w.local.NeedsRoots() }

func (w *Workbench) path(kind, index string) string { return filepath.Join(w.folder, kind, index) }

// fitsPath holds an index, which is the server's word or an agent's, to what can name a file.
func fitsPath(index string) bool {
	return index != "" && len(index) <= 64 && strings.Trim(index, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
}

// folderOf is the workspace of a session that is open on this machine, or "".
func (w *Workbench) folderOf(index string) string {
	if !fitsPath(index) {
		return ""
	}
	mark, _ := w.local.home.Read(w.path("open", index))
	if folder, known := strings.CutPrefix(string(mark), markFormat); known {
		return folder
	}
	return ""
}

// admits tells whether a folder that the server names is one that this machine gave it: settled for this call, or at the session's start.
func (w *Workbench) admits(index, folder, settled string) bool {
	if !fitsPath(index) || !filepath.IsAbs(folder) {
		return false
	}
	if bound := w.local.options.Workspace; bound != "" {
		return place.Holds(bound, folder)
	}
	assumed := assumedWorkspace(nil)
	return folder == settled || folder == w.folderOf(index) || assumed != "" && place.Holds(assumed, folder)
}

// follow keeps the marks by which hooks know of open sessions.
func (w *Workbench) follow(where *Whereabouts, settled string) {
	switch {
	case where == nil:
	case where.Ended:
		w.forget(where.Session)
	case w.folderOf(where.Session) != where.Folder && w.admits(where.Session, where.Folder, settled):
		_ = w.local.home.Write(w.path("open", where.Session), []byte(markFormat+where.Folder)) // without it, hooks are silent
	}
}

func (w *Workbench) forget(index string) {
	if fitsPath(index) {
		w.local.jobs.cancel(index)
		w.local.machine.End(index)
		for _, kind := range []string{"open", "hooks"} {
			_ = w.local.home.FS.RemoveAll(w.path(kind, index))
		}
	}
}

// snapshot fulfils all of a request but its run, if the folder is one that this machine gave the server.
func (w *Workbench) snapshot(ctx context.Context, request evidence.Request, settled string) *evidence.Snapshot {
	if there, _ := afero.DirExists(w.local.home.FS, request.Folder); !there || !w.admits(request.Session, request.Folder, settled) {
		return evidence.Refuse(request, enforcement.NotAvailable.Refuse(
			"The session's workspace is %.200q, which is not the one in use here on %s. Work from that folder, or start a new session.", request.Folder, w.machine))
	}
	return w.local.machine.Snapshot(ctx, request)
}

// fulfil adds to a submission all that a request asks for. The job is the one that its checks belong to.
func (w *Workbench) fulfil(ctx context.Context, j *job, request evidence.Request, from *Submission) {
	// As on a server, a client that gives up leaves no look at the workspace half made.
	looking := context.WithoutCancel(ctx)
	// The server asks for a run only after a snapshot, so the folder has been admitted.
	if request.Run != nil && from.Seen != nil && from.Seen.Fault == nil && w.admits(request.Session, request.Folder, from.Folder) {
		from.Finished = append(from.Finished, w.local.runWatched(ctx, j, request))
	}
	from.Seen = w.snapshot(looking, request, from.Folder)
}

// inline is the job for checks that their call waits out, such as those that are repeated as a session completes.
func (w *Workbench) inline(request evidence.Request) *job {
	return &job{session: request.Session, withdrawn: func(context.Context) bool { return false }}
}

// Submit makes a person's call, and fulfils the requests that come of it. With config, it begins with the session's config if that is here.
func (w *Workbench) Submit(ctx context.Context, index string, config bool, send func(Submission) (*evidence.Request, error)) error {
	from := w.NewSubmission()
	if folder := w.folderOf(index); config && folder != "" {
		if seen := w.snapshot(ctx, evidence.Request{Session: index, Folder: folder}, ""); seen.Fault == nil {
			from.Seen = seen
		}
	}
	for range maxRequests {
		need, err := send(from)
		if need == nil {
			return err
		}
		w.fulfil(ctx, w.inline(*need), *need, &from)
	}
	return errMoved
}

// OpenIn lists the sessions that are open with that folder as their workspace.
func (w *Workbench) OpenIn(folder string) []string {
	folder, err := realFolder(folder)
	indexes, _ := w.local.home.Names(w.path("open", ""))
	return slices.DeleteFunc(indexes, func(index string) bool { return err != nil || w.folderOf(index) != folder })
}

// eachOpen asks the server about the sessions that are open in those paths.
func (w *Workbench) eachOpen(ctx context.Context, paths []string, recall bool, look func(watch) string) string {
	indexes, _ := w.local.home.Names(w.path("open", ""))
	for _, index := range indexes {
		folder := w.folderOf(index)
		if !nearAny(folder, paths) {
			continue
		}
		post, err := w.team.Post(ctx, index, recall)
		if post.Ended || err != nil && RefusalOf(err).Code == enforcement.NotFound.Name {
			w.forget(index)
		} else if err == nil {
			post.Session = index
			if reason := look(watch{post, w.local, ctx, folder, w.local.machine.TreesFolder(index), w.path("hooks", index)}); reason != "" {
				return reason
			}
		}
	}
	return ""
}

// Hooks answer for the sessions of the team's server that are open on this machine.
func (w *Workbench) Hooks() Hooks { return Hooks{w.eachOpen} }
