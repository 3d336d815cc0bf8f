package git

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxReflogEntries bounds how far back a session's history is read.
const maxReflogEntries = "2000"

// Arrival is other people's work that reached the checkout: the difference between two commits.
type Arrival struct{ From, To string }

// Origin is where and when a session began.
type Origin struct {
	Commit string    `json:"commit,omitempty"`
	Time   time.Time `json:"time,omitzero"`
}

type reflogEntry struct {
	commit  string
	seconds int64
	action  string // such as "commit (amend)" or "pull --rebase (start)"
	detail  string
}

var (
	reflogLine = regexp.MustCompile(`^(\w+) \S*@\{(\d+)\} (.*?)(?:: (.*))?$`)
	// createsCommit matches the actions that make a commit in this repository, merges apart.
	createsCommit = regexp.MustCompile(`^(commit|cherry-pick|revert|am)\b|\((pick|reword|edit|squash|fixup|continue)\)$`)
)

func (e reflogEntry) isMerge() bool {
	return e.action == "commit (merge)" || strings.HasPrefix(e.detail, "Merge made by")
}

func (r Repo) reflog(ctx context.Context, refs ...string) ([]reflogEntry, error) {
	args := []string{"log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gd %gs", "-n", maxReflogEntries}
	out, err := r.run(ctx, slices.Concat(args, refs, []string{"--"})...)
	var entries []reflogEntry
	for line := range strings.SplitSeq(out, "\n") {
		if match := reflogLine.FindStringSubmatch(line); match != nil {
			seconds, _ := strconv.ParseInt(match[2], 10, 64)
			entries = append(entries, reflogEntry{commit: match[1], seconds: seconds, action: match[3], detail: match[4]})
		}
	}
	return entries, err
}

// Arrivals lists, oldest first, what pulls, merges, rebases and changes of branch have brought in since
// the commit last was checked out. Commits that were made in this repository since the origin are left out.
func (r Repo) Arrivals(ctx context.Context, origin Origin, last string) ([]Arrival, error) {
	entries, err := r.reflog(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	since := slices.IndexFunc(entries, func(e reflogEntry) bool { return e.commit == last })
	if since <= 0 {
		return nil, nil
	}
	h := history{repo: r, ctx: ctx, origin: origin}
	if err := h.findOwnCommits(); err != nil {
		return nil, err
	}
	var arrivals []Arrival
	beforeRebase := 0
	previous := last
	for _, entry := range slices.Backward(entries[:since]) {
		if strings.HasSuffix(entry.action, "(start)") {
			beforeRebase = len(arrivals)
		}
		if strings.HasSuffix(entry.action, "(abort)") {
			arrivals = arrivals[:beforeRebase]
		}
		if arrival := h.arrival(previous, entry); arrival.From != arrival.To && arrival.From != "" && arrival.To != "" {
			arrivals = append(arrivals, arrival)
		}
		previous = entry.commit
	}
	return arrivals, ctx.Err()
}

// history answers questions about commits. A commit that git cannot find is "".
type history struct {
	repo   Repo
	ctx    context.Context
	origin Origin
	own    map[string]bool
}

func (h *history) findOwnCommits() error {
	entries, err := h.repo.reflog(h.ctx, "HEAD", "--branches")
	h.own = map[string]bool{}
	for _, entry := range entries {
		if entry.seconds >= h.origin.Time.Unix() && (entry.isMerge() || createsCommit.MatchString(entry.action)) {
			h.own[entry.commit] = true
		}
	}
	return err
}

func (h *history) arrival(previous string, entry reflogEntry) Arrival {
	var incoming string
	switch {
	case entry.action == "checkout":
		return Arrival{h.withoutOwnCommits(previous), h.withoutOwnCommits(entry.commit)}
	case entry.isMerge():
		incoming = h.ask("rev-parse", "--verify", entry.commit+"^2")
	case entry.action == "reset", strings.HasSuffix(entry.action, "(start)"), strings.HasPrefix(entry.detail, "Fast-forward"):
		incoming = entry.commit
	default:
		return Arrival{}
	}
	incoming = h.withoutOwnCommits(incoming)
	return Arrival{h.ask("merge-base", previous, incoming), incoming}
}

// withoutOwnCommits goes back along first parents to a commit that the session did not make.
func (h *history) withoutOwnCommits(commit string) string {
	// The reflog keeps whole seconds, so the origin's own commit can look as if the session made it.
	for h.own[commit] && h.ask("merge-base", commit, h.origin.Commit) != commit {
		commit = h.ask("rev-parse", "--verify", commit+"^")
	}
	return commit
}

func (h *history) ask(args ...string) string {
	out, _ := h.repo.run(h.ctx, args...)
	return strings.TrimSpace(out)
}
