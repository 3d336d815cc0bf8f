package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/evidence"
)

func (a *app) rewindCommand() *cobra.Command {
	var request evidence.RewindRequest
	cmd := &cobra.Command{Use: "rewind S [ACTIVITY]", Short: "Put the files back as they were when a session or an activity began", Args: usage.Args(1, 2),
		Long: "Revert a session's edits since its start, or since the start of an activity's latest visit. Your own uncommitted work from\n" +
			"before then is kept. The files that this replaces are saved, and --undo puts them back. Commits and git's index are not changed.",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 && request.Undo {
				return usage.Error(cmd, "--undo takes no activity")
			}
			if len(args) > 1 {
				request.ActivityID = args[1]
			}
			return a.onSession(func(ctx context.Context, service sessionBackend, index string) error {
				return a.rewind(ctx, service, index, request)
			})(cmd, args)
		}}
	cmd.Flags().BoolVar(&request.Undo, "undo", false, "revert the session's latest rewind")
	return cmd
}

func (a *app) rewind(ctx context.Context, service sessionBackend, index string, request evidence.RewindRequest) error {
	rewound, err := service.Rewind(ctx, index, request)
	if err != nil {
		return err
	}
	result := map[string]any{"session_index": index, "paths": append([]string{}, rewound.Paths...), "kept": rewound.Kept}
	if rewound.LacksLastEdits {
		a.term.Notef("lockstep: the edits of the activity that was open when the session ended were not kept, so they stay. `git status` shows them.")
	}
	if len(rewound.Paths) == 0 && rewound.LacksLastEdits {
		return a.term.Print(result, "Nothing was changed.")
	}
	if len(rewound.Paths) == 0 {
		return a.term.Print(result, "The files are already as they were. Nothing was changed.")
	}
	text := "These files were put back:\n  " + strings.Join(rewound.Paths, "\n  ") + "\n"
	if request.Undo {
		return a.term.Print(result, text+"The versions that this replaced are in "+rewound.Kept+".")
	}
	text += fmt.Sprintf("To undo this, run `lockstep rewind %s --undo`.", index)
	// Otherwise the open activity would seem to have made these edits, and they could be outside its scope.
	switch {
	case rewound.UndoesEarlierActivity && a.term.IsInteractive():
		if _, err := service.Accept(ctx, index, session.Signed{}); err != nil {
			a.term.Notef("lockstep: the rewind still counts as the agent's edit: %v", err)
		}
	case rewound.UndoesEarlierActivity:
		text += fmt.Sprintf("\nThis counts as an edit of the open activity, until you run `lockstep accept %s`.", index)
	}
	if rewound.IsOpen {
		text += fmt.Sprintf("\nThe session stays where it is. Tell the agent what you reverted, or end it with `lockstep cancel %s`.", index)
	}
	return a.term.Print(result, text)
}
