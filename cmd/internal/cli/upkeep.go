package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/internal/atomicfile"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/backup"
)

func (a *app) upkeepCommands() []*cobra.Command {
	return []*cobra.Command{a.backupCommand(), a.restoreCommand(), a.pruneCommand(), a.deleteCommand()}
}

// upkeep wraps a long command that Ctrl+C stops between two sessions, and prints what it did. If it skipped any
// session, the command's answer is no.
func (a *app) upkeep(run func(ctx context.Context, service *session.Service, args []string) (backup.Tally, string, error)) runFunc {
	return a.onService(func(cmd *cobra.Command, service *session.Service, args []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		tally, text, err := run(ctx, service, args)
		if err != nil {
			return err
		}
		for _, skipped := range tally.Skipped {
			text += "\nPassed over " + skipped
		}
		return a.term.PrintAnswer(len(tally.Skipped) == 0, tally, text)
	})
}

func describeTally(tally backup.Tally) string {
	return fmt.Sprintf("sessions: %d; tokens, revocations and published models: %d", tally.Sessions, tally.Items)
}

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{Use: "backup FILE", Short: "Save all sessions, published models and tokens in a new file", Args: usage.Args(1, 1),
		RunE: a.upkeep(func(ctx context.Context, service *session.Service, args []string) (tally backup.Tally, _ string, err error) {
			err = writeNew(args[0], func(file *os.File) error {
				tally, err = service.Storage().Backup(ctx, file)
				if err == nil && tally.Sessions+tally.Items+len(tally.Skipped) == 0 {
					return errors.New("there is no session, token or published model to back up, so nothing was written; check --host, and where that points")
				}
				return err
			})
			key := "the key"
			if a.host.name == localHost {
				key = filepath.Join(service.Home(), "key")
			}
			return tally, fmt.Sprintf("Wrote %s (%s).\nKeep a copy of %s too: the backup does not hold it, and cannot be restored without it.", args[0], describeTally(tally), key), err
		})}
}

// writeNew creates a private file and syncs it to disk. It fails if the file exists, and never leaves a partial
// one.
func writeNew(path string, write func(*os.File) error) error {
	if _, err := os.Lstat(path); err == nil || path == "-" {
		return fmt.Errorf("%s already exists, or is not a file name; name a new file", path)
	}
	temp, err := atomicfile.Create(atomicfile.OS{}, path, 0o600)
	if err != nil {
		return fmt.Errorf("%s cannot be written: %w", path, errors.Unwrap(err))
	}
	defer temp.Discard()
	if err := write(temp.File); err != nil {
		return err
	}
	return temp.Commit()
}

func (a *app) restoreCommand() *cobra.Command {
	return &cobra.Command{Use: "restore FILE", Short: "Add what a backup holds, from any host, and replace nothing", Args: usage.Args(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			a.host.checkKey = func(key []byte) error {
				return backup.CheckKey(io.NewSectionReader(file, 0, math.MaxInt64), key)
			}
			return a.upkeep(func(ctx context.Context, service *session.Service, _ []string) (tally backup.Tally, text string, err error) {
				tally, err = service.Storage().Restore(ctx, file)
				text = fmt.Sprintf("Restored %s (%s).", args[0], describeTally(tally))
				if tally.Deleted > 0 {
					text += fmt.Sprintf("\nSessions that were deleted here, and stay deleted: %d.", tally.Deleted)
				}
				if tally.Present > 0 {
					text += fmt.Sprintf("\nSessions that were there already, and stay as they were: %d.", tally.Present)
				}
				return tally, text + describeRestoredTokens(tally), err
			})(cmd, args)
		}}
}

func describeRestoredTokens(tally backup.Tally) (text string) {
	if len(tally.TokensLeftOut) > 0 {
		text += "\nTokens that were revoked after the backup, and stay revoked:\n  " + strings.Join(tally.TokensLeftOut, "\n  ")
	}
	if len(tally.Tokens) > 0 {
		text += "\nThese tokens are valid here now. If one was revoked in other storage after the backup, run `lockstep token revoke ID`:\n  " +
			strings.Join(tally.Tokens, "\n  ")
	}
	return text
}

func (a *app) pruneCommand() *cobra.Command {
	var olderThan string
	var age time.Duration
	var confirmed bool
	cmd := &cobra.Command{Use: "prune --older-than AGE [--yes]", Short: "Delete old sessions that have ended, with their records", Args: usage.Args(0, 0),
		PreRunE: func(cmd *cobra.Command, _ []string) (err error) {
			age, err = parseAge(olderThan)
			if err != nil || age < 0 {
				return usage.Error(cmd, "--older-than takes an age such as 90d or 12h")
			}
			return nil
		},
		RunE: a.upkeep(func(ctx context.Context, service *session.Service, _ []string) (backup.Tally, string, error) {
			tally, err := service.Storage().Prune(ctx, time.Now().Add(-age), !confirmed)
			if !confirmed {
				return tally, fmt.Sprintf("Sessions that would be deleted: %d. Nothing changed; add --yes to delete them.", tally.Sessions), err
			}
			return tally, fmt.Sprintf("Sessions deleted: %d.", tally.Sessions), err
		})}
	cmd.Flags().StringVar(&olderThan, "older-than", "", "the minimum `age` of a session's last row, such as 90d or 12h")
	cmd.Flags().BoolVarP(&confirmed, "yes", "y", false, "delete them, rather than count them")
	return cmd
}

// parseAge parses a Go duration, or a whole number of days such as 90d.
func parseAge(text string) (time.Duration, error) {
	if days, inDays := strings.CutSuffix(text, "d"); inDays {
		count, err := strconv.ParseUint(days, 10, 16)
		return time.Duration(count) * 24 * time.Hour, err
	}
	return time.ParseDuration(text)
}
