package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/source"
)

func (a *app) waiveCommand() *cobra.Command {
	var key, reason string
	cmd := &cobra.Command{Use: "waive S [FINDING...] --reason TEXT", Short: "Accept a session's open findings as a person, on the record", Args: usage.Args(1, usage.Unlimited),
		Long: "Accept the named findings or, with none named, all that are open. The session may have ended; export it again afterwards.\n" +
			"At a terminal the waiver counts as elicited; signed with an approver's SSH key, as identified. Without a terminal it needs --key.",
		RunE: func(cmd *cobra.Command, args []string) error {
			if strings.TrimSpace(reason) == "" {
				return usage.Error(cmd, "--reason is missing: say why the findings are acceptable")
			}
			if key == "" && !a.term.IsInteractive() {
				return enforcement.AssuranceRequired.Refuse("Nothing shows that a person runs this. Run it at a terminal, or sign the waiver with --key SSH_KEY_FILE.")
			}
			return a.onSession(func(ctx context.Context, service sessionBackend, index string) error {
				waiver, err := service.PrepareWaiver(ctx, index, args[1:])
				if err != nil {
					return err
				}
				signature, err := a.sign(waiver.Statement, key)
				if err != nil {
					return err
				}
				return a.printView(service.Waive(ctx, waiver.Statement, reason, signature))
			})(cmd, args)
		}}
	cmd.Flags().StringVar(&reason, "reason", "", "why the findings are acceptable")
	cmd.Flags().StringVar(&key, "key", "", "sign with this SSH key `file`; for a public key, ssh-agent signs")
	return cmd
}

// changedFile is a file in the JSON of the diff command.
type changedFile struct {
	Path    string      `json:"path"`
	Role    source.Role `json:"role"`
	Added   int         `json:"added"`
	Removed int         `json:"removed"`
	Binary  bool        `json:"binary,omitempty"`
	Patch   string      `json:"patch,omitempty"`
}

func (a *app) diffCommand() *cobra.Command {
	var stat bool
	cmd := &cobra.Command{Use: "diff S [ACTIVITY]", Short: "Show what a session, or one of its activities, changed", Args: usage.Args(1, 2),
		Long: "Show what a session changed, as a patch against its base. Commits that were pulled meanwhile are left out.\n" +
			"For an open session it includes the edits so far. It needs the home of the machine that the files are on.",
		RunE: func(cmd *cobra.Command, args []string) error {
			activityID := ""
			if len(args) > 1 {
				activityID = args[1]
			}
			return a.onSession(func(ctx context.Context, service sessionBackend, index string) error {
				files, err := service.Diff(ctx, index, activityID)
				if err != nil {
					return err
				}
				return a.printDiff(index, files, stat)
			})(cmd, args)
		}}
	cmd.Flags().BoolVar(&stat, "stat", false, "only name the files, with the lines added and removed")
	return cmd
}

// printDiff prints changed files as a patch or, if stat is set, as a table of line counts.
func (a *app) printDiff(index string, files []source.File, stat bool) error {
	changed := make([]changedFile, len(files))
	var patch strings.Builder
	for i, file := range files {
		changed[i] = changedFile{Path: file.Path, Role: file.Role}
		changed[i].Added, changed[i].Removed, changed[i].Binary = source.Count(file)
		if !stat {
			changed[i].Patch = source.Unified(file)
			patch.WriteString(changed[i].Patch)
		}
	}
	result := map[string]any{"session_index": index, "files": changed}
	_, toTerminal := terminal.Descriptor(a.term.Stdout)
	switch {
	case stat:
		return a.term.Print(result, statText(changed))
	case a.term.JSON || toTerminal && len(files) > 0:
		return a.term.Print(result, strings.TrimSuffix(patch.String(), "\n"))
	}
	// A patch that is piped must keep every byte, so that it can be applied.
	_, err := io.WriteString(a.term.Stdout, patch.String())
	return err
}

func statText(files []changedFile) string {
	var rows [][]string
	added := 0
	removed := 0
	for _, file := range files {
		counts := fmt.Sprintf("+%d -%d", file.Added, file.Removed)
		if file.Binary {
			counts = "binary"
		}
		rows = append(rows, []string{file.Path, string(file.Role), counts})
		added += file.Added
		removed += file.Removed
	}
	return strings.TrimSpace(fmt.Sprintf("%s\nFiles changed: %d. Lines added: %d, removed: %d.", terminal.Table(rows...), len(files), added, removed))
}
