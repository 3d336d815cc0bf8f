package shell

import (
	"slices"
	"strconv"
	"strings"
)

// GitCall is a git command that skips the repository's hooks, or that can discard uncommitted work.
type GitCall struct {
	// Name is git's subcommand.
	Name string
	// Dir is the folder that it runs in. It is "" if that is unknown.
	Dir        string
	SkipsHooks bool
	Discards   Discards
	// Pathspecs limit what it discards. With none, that is the whole repository or, for clean, all of Dir.
	Pathspecs []string
	// MayBeRevision is true if the first pathspec could name a revision instead, as in "git checkout main".
	MayBeRevision bool
	// IsForced is true if a switch to that revision would overwrite edits.
	IsForced bool
	// Excludes are the patterns that clean is told to spare.
	Excludes []string
	// Stash is the stash that it drops, such as "stash@{0}". It is "" if it may drop any.
	Stash string

	// stashAction is the word after "git stash", and stashed is what a push takes from the disk.
	stashAction string
	stashed     Discards
}

// Discards is a set of kinds of uncommitted work.
type Discards int

// The kinds of uncommitted work.
const (
	UnstagedEdits Discards = 1 << iota
	StagedEdits
	UntrackedFiles
	IgnoredFiles
	// WholeFolders adds the folders in which nothing is tracked, to UntrackedFiles and IgnoredFiles.
	WholeFolders
	Stashes
)

// hookRunners are the subcommands whose hooks --no-verify skips.
var hookRunners = []string{"commit", "push", "merge", "pull", "rebase", "am"}

// GitCalls returns the git commands in a script that skip hooks or can discard work. It does not expand git's aliases.
func (s *Script) GitCalls() []GitCall {
	var calls []GitCall
	var push *GitCall // the line's own stash, while that is the latest one
	for _, command := range s.Commands {
		if Program(command.Argv[0]) != "git" {
			continue
		}
		call := parseGit(command)
		switch {
		case call.stashAction == "push":
			push = &call
		case push == nil:
		case call.stashAction == "pop":
			push = nil
		case call.stashAction == "apply":
			push.stashed = 0
		case call.Stash == latestStash:
			// That stash does not exist yet. To drop it is to discard what the disk has now.
			call = GitCall{Name: call.Name, Dir: push.Dir, Discards: push.stashed, Pathspecs: push.Pathspecs}
			push = nil
		case call.stashAction == "clear" && push.stashed != 0:
			calls = append(calls, GitCall{Name: call.Name, Dir: push.Dir, Discards: push.stashed, Pathspecs: push.Pathspecs})
		}
		if call.SkipsHooks || call.Discards != 0 {
			calls = append(calls, call)
		}
	}
	return calls
}

func parseGit(command Command) GitCall {
	options, rest := leadingFlags(command.Argv[1:], "-C -c --git-dir --work-tree --namespace")
	if len(rest) == 0 || slices.Contains(rest, "--help") {
		return GitCall{}
	}
	call := GitCall{Name: rest[0], Dir: command.Dir}
	if dir, isSet := options.value("-C"); isSet {
		call.Dir = absolutePath(call.Dir, dir)
	}
	if slices.Contains(hookRunners, call.Name) {
		globalArgs := command.Argv[:len(command.Argv)-len(rest)]
		movesHooks := slices.ContainsFunc(globalArgs, func(arg string) bool { return strings.HasPrefix(strings.ToLower(arg), "core.hookspath=") })
		call.SkipsHooks = movesHooks || skipsHooks(call.Name, rest[1:])
		return call
	}
	call.readDiscards(rest[1:])
	// A path that the line does not show could be any.
	if slices.ContainsFunc(call.Pathspecs, func(pathspec string) bool { return strings.Contains(pathspec, Unknown) }) || call.Dir == "" {
		call.Pathspecs = nil
		call.MayBeRevision = false
	}
	return call
}

// skipsHooks reports whether a subcommand's arguments have --no-verify, as an option and not as a message.
func skipsHooks(name string, args []string) bool {
	const commitValueLetters = "mFCct" // -m MESSAGE and the like
	skips := false
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		arg := args[i]
		switch {
		case arg == "--no-verify" || arg == "--no-verif" || arg == "--no-veri": // Git accepts abbreviations.
			skips = true
		case arg == "--verify":
			skips = false
		case arg == "--message" || arg == "-m":
			i++
		case name == "commit" && strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--"):
			// In a group such as -anm, what follows a letter that takes a value is that value.
			letters := arg
			if at := strings.IndexAny(arg, commitValueLetters+"uS"); at >= 0 {
				letters = arg[:at]
			}
			skips = skips || strings.Contains(letters, "n")
			if len(letters) == len(arg)-1 && strings.Contains(commitValueLetters, arg[len(letters):]) {
				i++
			}
		}
	}
	return skips
}

// readDiscards sets what the subcommand discards, given its arguments.
func (c *GitCall) readDiscards(args []string) {
	const allEdits = UnstagedEdits | StagedEdits
	flags, operands := splitFlags(args, "-b -B -c -C --orphan -s --source -e --exclude --pathspec-from-file")
	has := func(names ...string) bool {
		_, found := flags.value(names...)
		return found
	}
	isForced := has("--force", "--discard-changes") || flags.hasLetter("f")
	isDryRun := has("--dry-run") || flags.hasLetter("n")
	switch {
	case c.Name == "reset" && has("--hard"), c.Name == "switch" && isForced:
		c.Discards = allEdits
	case c.Name == "checkout":
		c.readCheckout(args, operands, isForced, has("--", "--pathspec-from-file", "-p", "--patch"))
	case c.Name == "restore":
		restoresIndex := has("--staged") || flags.hasLetter("S")
		if restoresIndex && !has("--worktree") && !flags.hasLetter("W") {
			return
		}
		c.Pathspecs = operands
		c.Discards = UnstagedEdits
		if restoresIndex {
			c.Discards = allEdits
		}
	case c.Name == "rm" && isForced && !isDryRun && !has("--cached"):
		c.Pathspecs = operands
		c.Discards = allEdits
	case c.Name == "clean" && !isDryRun:
		c.readClean(args, flags, operands)
	case c.Name == "stash":
		c.readStash(args)
	}
}

const latestStash = "stash@{0}"

func (c *GitCall) readStash(args []string) {
	c.stashAction = "push"
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		c.stashAction = args[0]
		args = args[1:]
	}
	flags, operands := splitFlags(args, "-m --message")
	switch c.stashAction {
	case "push", "save":
		if c.stashAction == "push" { // The operands of save are a message.
			c.Pathspecs = operands
		}
		c.stashAction = "push"
		c.stashed = UnstagedEdits | StagedEdits
		if _, withUntracked := flags.value("--include-untracked", "--all"); withUntracked || flags.hasLetter("ua") {
			c.stashed |= UntrackedFiles | WholeFolders
		}
	case "clear":
		c.Discards = Stashes
	case "drop":
		c.Discards = Stashes
		c.Stash = latestStash
		if len(operands) > 0 {
			c.Stash = stashName(operands[0])
		}
	}
}

// stashName returns the full name of a stash that is given by its number, or "".
func stashName(operand string) string {
	number := strings.TrimSuffix(strings.TrimPrefix(operand, "stash@{"), "}")
	if _, err := strconv.Atoi(number); err != nil {
		return ""
	}
	return "stash@{" + number + "}"
}

// readCheckout tells a checkout of files from a switch of branches, which git itself refuses if it would lose an edit.
func (c *GitCall) readCheckout(args, operands []string, isForced, isOfFiles bool) {
	separator := slices.Index(args, "--")
	switch {
	case isOfFiles && separator >= 0:
		c.Pathspecs = args[separator+1:]
		c.Discards = UnstagedEdits
		if hasRevision := len(operands) > len(c.Pathspecs); hasRevision {
			c.Discards |= StagedEdits
		}
	case isForced && len(operands) == 0:
		c.Discards = UnstagedEdits | StagedEdits
	case isOfFiles || len(operands) > 0:
		c.Pathspecs = operands
		c.MayBeRevision = len(operands) > 0
		c.IsForced = isForced
		c.Discards = UnstagedEdits
	}
}

func (c *GitCall) readClean(args []string, flags flagSet, operands []string) {
	c.Pathspecs = operands
	switch {
	case flags.hasLetter("X"):
		c.Discards = IgnoredFiles
	case flags.hasLetter("x"):
		c.Discards = UntrackedFiles | IgnoredFiles
	default:
		c.Discards = UntrackedFiles
	}
	if flags.hasLetter("d") || len(operands) > 0 {
		c.Discards |= WholeFolders
	}
	for i, arg := range args {
		if pattern, isJoined := strings.CutPrefix(arg, "--exclude="); isJoined {
			c.Excludes = append(c.Excludes, pattern)
		} else if i > 0 && (args[i-1] == "-e" || args[i-1] == "--exclude") {
			c.Excludes = append(c.Excludes, arg)
		}
	}
}

// WithRevision returns what the call does if its first pathspec turns out to be a revision.
func (c GitCall) WithRevision() GitCall {
	c.Pathspecs = c.Pathspecs[1:]
	c.MayBeRevision = false
	c.Discards = 0
	if len(c.Pathspecs) > 0 || c.IsForced {
		c.Discards = UnstagedEdits | StagedEdits
	}
	return c
}
