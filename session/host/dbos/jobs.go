package dbos

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	transact "github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/workflows/engine"
)

// These are the queues. An agent's turns and tool calls are commands. Timers have their own queue, so that slow
// commands do not delay them.
const (
	commandQueue = "commands"
	timerQueue   = "timers"
)

const (
	workflowName = "lockstep.job"
	// jobFormat replaces DBOS's hash of the binary as the application version, so that the next release continues this
	// one's jobs.
	jobFormat = "1"
)

// job is the input of a DBOS workflow. It only refers to a session, whose record says what remains to be done.
type job struct {
	Queue   string `json:"queue"`
	Session string `json:"session"`
	// Target is a command's key, or the time at which a timer is due, in Unix milliseconds.
	Target int64 `json:"target"`
	Tries  int   `json:"tries,omitempty"`
}

// jobsFor returns a job for each command and timer that a commit adds to a session's backlog.
func jobsFor(index string, before, after host.Backlog) (jobs []job) {
	for _, key := range after.Commands {
		if !slices.Contains(before.Commands, key) {
			jobs = append(jobs, job{Queue: commandQueue, Session: index, Target: int64(key)})
		}
	}
	if !after.Due.IsZero() && !after.Due.Equal(before.Due) {
		jobs = append(jobs, job{Queue: timerQueue, Session: index, Target: after.Due.UnixMilli()})
	}
	return jobs
}

// isIn reports whether a backlog still holds the job. A later timer has its own job.
func (j job) isIn(backlog host.Backlog) bool {
	if j.Queue == commandQueue {
		return slices.Contains(backlog.Commands, engine.Key(j.Target))
	}
	return !backlog.Due.IsZero() && backlog.Due.UnixMilli() == j.Target
}

// newID returns a unique workflow id that describes the whole job, for operators and for [jobOf].
func (j job) newID() string {
	return fmt.Sprintf("%s/%s/%d/%s", j.Session, j.Queue, j.Target, rand.Text())
}

// jobOf parses an id from [job.newID].
func jobOf(id string) (j job, err error) {
	_, err = fmt.Sscan(strings.ReplaceAll(id, "/", " "), &j.Session, &j.Queue, &j.Target)
	return j, err
}

func (s *store) enqueue(tx pgx.Tx, jobs ...job) error {
	for _, j := range jobs {
		var delay time.Duration
		if j.Queue == timerQueue {
			delay = time.UnixMilli(j.Target + 1).Sub(s.now())
		}
		_, err := transact.Enqueue[bool](s.queues, j.Queue, workflowName, j,
			transact.WithEnqueueWorkflowID(j.newID()), transact.WithEnqueueDelay(delay), transact.WithEnqueueTransaction(tx))
		if err != nil {
			return err
		}
	}
	return nil
}

// checkEnvironment rejects the environment variables that override DBOS's configuration. With them, servers would
// share an executor id, ignore each other's jobs, or leave recovery to an external service.
func checkEnvironment() error {
	for _, name := range []string{"DBOS__VMID", "DBOS__APPVERSION", "DBOS__CLOUD"} {
		if os.Getenv(name) != "" {
			return fmt.Errorf("$%s would override how Lockstep's servers share their jobs; unset it", name)
		}
	}
	return nil
}

func (s *store) queueConfig(executorID string, migrated bool) transact.Config {
	return transact.Config{AppName: "lockstep", SystemDBPool: s.db.work, DatabaseSchema: "lockstep_dbos", SkipMigrations: migrated,
		ApplicationVersion: jobFormat, ExecutorID: executorID, Logger: slog.New(warningsOnly{s.log.Handler(), s.ctx})}
}

// warningsOnly is a log handler that drops DBOS's routine messages, and all its messages during shutdown.
type warningsOnly struct {
	slog.Handler
	open context.Context
}

func (w warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.open.Err() == nil && w.Handler.Enabled(ctx, level)
}

func (w warningsOnly) WithAttrs(attrs []slog.Attr) slog.Handler {
	return warningsOnly{w.Handler.WithAttrs(attrs), w.open}
}
