package git

import (
	"context"
	"regexp"
	"slices"
	"strings"
)

// maxReflogEntries bounds how far back a session's history is read.
const maxReflogEntries = "2000"

// Arrival is other people's work that reached the checkout: the difference between two commits.
type Arrival struct{ From, To string }

// Tips lists the commit that is checked out, and then those that the references point at.
func (r Repo) Tips(ctx context.Context) ([]string, error) {
	out, err := r.run(ctx, "rev-parse", "HEAD", "--all")
	return strings.Fields(out), err
}

type reflogEntry struct {
	commit string
	action string // such as "commit (amend)" or "pull --rebase (start)"
	detail string
}

var (
	reflogLine = regexp.MustCompile(`^(\w+) (.*?)(?:: (.*))?$`)
	// createsCommit matches the actions that make a commit in this repository, merges apart.
	createsCommit = regexp.MustCompile(`^(commit|cherry-pick|revert|am)\b|\((pick|reword|edit|squash|fixup|continue)\)$`)
)

func (e reflogEntry) isMerge() bool {
	return e.action == "commit (merge)" || strings.HasPrefix(e.detail, "Merge made by")
}

func (r Repo) reflog(ctx context.Context, refs ...string) ([]reflogEntry, error) {
	args := []string{"log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "-n", maxReflogEntries}
	out, err := r.run(ctx, slices.Concat(args, refs, []string{"--"})...)
	var entries []reflogEntry
	for line := range strings.SplitSeq(out, "\n") {
		if match := reflogLine.FindStringSubmatch(line); match != nil {
			entries = append(entries, reflogEntry{commit: match[1], action: match[2], detail: match[3]})
		}
	}
	return entries, err
}

// Arrivals lists, oldest first, what pulls, merges, rebases and changes of branch have brought in since
// the commit last was checked out. Known is what [Repo.Tips] gave when the session began.
// Commits that were made in this repository since then are left out.
func (r Repo) Arrivals(ctx context.Context, known []string, last string) ([]Arrival, error) {
	entries, err := r.reflog(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	since := slices.IndexFunc(entries, func(e reflogEntry) bool { return e.commit == last })
	if since <= 0 {
		return nil, nil
	}
	h := history{repo: r, ctx: ctx, known: known}
	if err := h.findOwnCommits(entries[:since+1]); err != nil {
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
	repo  Repo
	ctx   context.Context
	known []string
	own   map[string]bool
}

// findOwnCommits looks among the commits that are new since the session began. One is its own if the reflog
// shows it being made, or if it came from no other repository, as when a branch was merged and then deleted.
func (h *history) findOwnCommits(checkedOut []reflogEntry) error {
	var heads, pulled []string
	for _, entry := range checkedOut {
		heads = append(heads, entry.commit)
	}
	logged, err := h.repo.reflog(h.ctx, "HEAD", "--branches")
	if err != nil {
		return err
	}
	made := map[string]bool{}
	for _, entry := range logged {
		isMade := entry.isMerge() || createsCommit.MatchString(entry.action)
		made[entry.commit] = made[entry.commit] || isMade
		switch isPull := strings.HasPrefix(entry.action, "pull"); {
		case isPull && entry.isMerge():
			pulled = append(pulled, entry.commit+"^2")
		case isPull && !isMade && !strings.HasSuffix(entry.action, "(finish)"):
			pulled = append(pulled, entry.commit)
		}
	}
	fresh, err := h.commitsOf(heads, h.known)
	if err != nil {
		return err
	}
	local, err := h.commitsOf(heads, slices.Concat(h.known, pulled), "--not", "--remotes")
	h.own = map[string]bool{}
	for _, commit := range fresh {
		h.own[commit] = made[commit]
	}
	for _, commit := range local {
		h.own[commit] = true
	}
	return err
}

// commitsOf lists the commits that some heads reach, and that others do not.
func (h *history) commitsOf(heads, others []string, options ...string) ([]string, error) {
	input := strings.Join(heads, "\n") + "\n^" + strings.Join(others, "\n^") + "\n"
	args := append([]string{"--git-dir=" + h.repo.GitDir, "rev-list", "--ignore-missing", "--stdin"}, options...)
	out, err := runWith(h.ctx, environment(true), h.repo.WorkTree, input, args...)
	return strings.Fields(out), err
}

func (h *history) arrival(previous string, entry reflogEntry) Arrival {
	var incoming string
	switch {
	case entry.action == "checkout":
		return Arrival{h.withoutOwnCommits(previous), h.withoutOwnCommits(entry.commit)}
	case entry.action == "reset" && h.ask("merge-base", entry.commit, h.known[0]) == h.known[0]:
		// It stays on or above where the session began, so at most it takes back what had arrived.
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
	for h.own[commit] {
		commit = h.ask("rev-parse", "--verify", commit+"^")
	}
	return commit
}

func (h *history) ask(args ...string) string {
	out, _ := h.repo.run(h.ctx, args...)
	return strings.TrimSpace(out)
}
