package git

import (
	"context"
	"regexp"
	"slices"
	"strings"
)

// maxReflogEntries limits how far back a session's history is read.
const maxReflogEntries = "2000"

// Arrival is other people's work that reached the checkout during a session, as the difference between
// two commits.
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

// Arrivals lists, oldest first, what pulls, merges, rebases and branch switches have brought in since
// the commit last was checked out. The argument known is what [Repo.Tips] returned when the session
// began. Commits that were made in this repository since then are left out.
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
	if err := h.findSessionCommits(entries[:since+1]); err != nil {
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

// history answers questions about the commits of one repository. It represents a commit that git
// cannot find as "".
type history struct {
	repo Repo
	ctx  context.Context
	// known holds the tips that existed when the session began, starting with HEAD.
	known []string
	// bySession reports, for a commit, whether it was made during the session.
	bySession map[string]bool
}

// findSessionCommits fills in bySession. A new commit counts as the session's if the reflog shows it
// being made, or if it came from no other repository, as when a branch was merged and then deleted.
func (h *history) findSessionCommits(checkedOut []reflogEntry) error {
	var heads, pulled []string
	for _, entry := range checkedOut {
		heads = append(heads, entry.commit)
	}
	reflog, err := h.repo.reflog(h.ctx, "HEAD", "--branches")
	if err != nil {
		return err
	}
	created := map[string]bool{}
	for _, entry := range reflog {
		isCreation := entry.isMerge() || createsCommit.MatchString(entry.action)
		created[entry.commit] = created[entry.commit] || isCreation
		isPull := strings.HasPrefix(entry.action, "pull")
		switch {
		case isPull && entry.isMerge():
			pulled = append(pulled, entry.commit+"^2")
		case isPull && !isCreation && !strings.HasSuffix(entry.action, "(finish)"):
			pulled = append(pulled, entry.commit)
		}
	}
	newCommits, err := h.revList(heads, h.known)
	if err != nil {
		return err
	}
	local, err := h.revList(heads, slices.Concat(h.known, pulled), "--not", "--remotes")
	h.bySession = map[string]bool{}
	for _, commit := range newCommits {
		h.bySession[commit] = created[commit]
	}
	for _, commit := range local {
		h.bySession[commit] = true
	}
	return err
}

// revList lists the commits that are reachable from heads but not from others.
func (h *history) revList(heads, others []string, options ...string) ([]string, error) {
	input := strings.Join(heads, "\n") + "\n^" + strings.Join(others, "\n^") + "\n"
	args := append([]string{"--git-dir=" + h.repo.GitDir, "rev-list", "--ignore-missing", "--stdin"}, options...)
	out, err := runWith(h.ctx, environment(true), h.repo.WorkTree, input, args...)
	return strings.Fields(out), err
}

// arrival returns what one reflog entry brought in, or the zero value. The argument previous is the
// commit that was checked out before it.
func (h *history) arrival(previous string, entry reflogEntry) Arrival {
	var incoming string
	switch {
	case entry.action == "checkout":
		return Arrival{h.skipSessionCommits(previous), h.skipSessionCommits(entry.commit)}
	case entry.action == "reset" && h.query("merge-base", entry.commit, h.known[0]) == h.known[0]:
		// The reset goes no further back than the session's first commit, so it can only undo arrivals.
		return Arrival{h.skipSessionCommits(previous), h.skipSessionCommits(entry.commit)}
	case entry.isMerge():
		incoming = h.query("rev-parse", "--verify", entry.commit+"^2")
	case entry.action == "reset", strings.HasSuffix(entry.action, "(start)"), strings.HasPrefix(entry.detail, "Fast-forward"):
		incoming = entry.commit
	default:
		return Arrival{}
	}
	incoming = h.skipSessionCommits(incoming)
	return Arrival{h.query("merge-base", previous, incoming), incoming}
}

// skipSessionCommits follows first parents back to a commit that was not made during the session.
func (h *history) skipSessionCommits(commit string) string {
	for h.bySession[commit] {
		commit = h.query("rev-parse", "--verify", commit+"^")
	}
	return commit
}

// query runs git and returns its trimmed output, which is "" if git fails.
func (h *history) query(args ...string) string {
	out, _ := h.repo.run(h.ctx, args...)
	return strings.TrimSpace(out)
}
