package dbos

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep/lockstep/session/host"
)

const (
	// queryTimeout limits each round trip, so that a call fails quickly when the database is gone.
	queryTimeout = 5 * time.Second
	readyTimeout = 3 * time.Second
	closeTimeout = 3 * time.Second
	// pingTimeout limits the check of an idle connection. One that does not respond is replaced, and the call continues.
	pingTimeout = time.Second

	callConnections = 16
	workConnections = 8
)

// settings is run on each new connection. It keeps a server that is paused or disconnected inside a transaction from
// blocking the others, and makes sure that an acknowledged commit is on disk, whatever the database's default is.
const settings = `SELECT set_config('idle_in_transaction_session_timeout', '4s', false),
	set_config('tcp_keepalives_idle', '10', false), set_config('tcp_keepalives_interval', '2', false),
	CASE WHEN current_setting('synchronous_commit') = 'off' THEN set_config('synchronous_commit', 'on', false) END`

// These errors give no details, because /readyz needs no token. The log has the cause.
const (
	errNoAnswer = host.Unavailable("the database does not answer")
	errReadOnly = host.Unavailable("the database is read-only")
	errDiskFull = host.Unavailable("the database's disk is full")
)

// These are PostgreSQL's error codes.
const (
	readOnlyCode = "25006"
	diskFullCode = "53100"
)

// diskCheckInterval is how long a disk that had room is taken to have it still, unless a statement finds it full.
const diskCheckInterval = 5 * time.Second

// database wraps the connection pools. It gives each query a deadline, and translates the driver's errors.
type database struct {
	// Calls and DBOS's queues have separate pools, so that neither can starve the other.
	calls, work *pgxpool.Pool
	// heads and swaps batch the two statements of a call. They are separate, so that a read never waits for a sync.
	heads, swaps   batcher
	deadlineTracer deadlineTracer // for the work pool
	log            *slog.Logger
	lastLogged     atomic.Int64 // in Unix seconds
	lastReset      atomic.Int64 // of the work pool, in Unix seconds
	hadRoom        atomic.Int64 // when the disk last did, in Unix seconds
}

func connect(ctx context.Context, url string, log *slog.Logger) (*database, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil { // The error may quote the password, so it is not passed on.
		return nil, errors.New("the database's URL cannot be read; write it as postgres://USER:PASSWORD@HOST:5432/NAME, with odd characters percent-encoded")
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = callConnections
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = queryTimeout
	}
	if config.PingTimeout == 0 {
		config.PingTimeout = pingTimeout
	}
	if config.ConnConfig.RuntimeParams["application_name"] == "" {
		config.ConnConfig.RuntimeParams["application_name"] = "lockstep"
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, settings)
		return err
	}
	db := &database{log: log}
	forWork := config.Copy()
	forWork.MaxConns = workConnections
	forWork.MinConns = 0
	forWork.ConnConfig.Tracer = &db.deadlineTracer
	db.deadlineTracer.onError = db.noteWorkError
	db.heads.db = db
	db.swaps.db = db
	db.calls, err = pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	db.work, err = pgxpool.NewWithConfig(ctx, forWork)
	if err != nil {
		db.calls.Close()
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*queryTimeout)
	defer cancel()
	err = db.calls.Ping(ctx)
	if err == nil {
		return db, nil
	}
	db.close()
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok && !isTransient(refused) {
		return nil, fmt.Errorf("the database refuses the connection: %s; check the user, password and name in its URL", refused.Message)
	}
	return nil, host.Unavailable(strings.Join(strings.Fields(err.Error()), " ") + ". Check that the database runs, and the host, port and sslmode in its URL")
}

// close closes the pools, but waits only briefly if the database hangs.
func (db *database) close() {
	closed := make(chan struct{})
	go func() {
		db.calls.Close()
		db.work.Close()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(closeTimeout):
	}
}

// isTransient reports whether a retry may succeed. The classes are connection errors, rollbacks, insufficient
// resources other than a full disk, and shutdown.
func isTransient(err *pgconn.PgError) bool {
	return slices.ContainsFunc([]string{"08", "40", "533", "57", "25P03"}, func(class string) bool { return strings.HasPrefix(err.Code, class) })
}

// translateError converts a transient error from the driver into a [host.Unavailable], and logs its cause at most once
// a second.
func (db *database) translateError(err error) error {
	refused, answered := errors.AsType[*pgconn.PgError](err)
	_, unconnected := errors.AsType[*pgconn.ConnectError](err)
	switch {
	case err == nil || errors.Is(err, pgx.ErrNoRows) || errors.Is(err, context.Canceled) || errors.Is(err, host.ErrMoved):
		return err
	case answered && refused.Code == readOnlyCode:
		db.reconnect()
		return errReadOnly
	case answered && refused.Code == diskFullCode:
		db.hadRoom.Store(0)
		return err
	case answered && !isTransient(refused) && !unconnected:
		return err
	}
	now := time.Now().Unix()
	last := db.lastLogged.Swap(now)
	if now != last {
		db.log.Warn(string(errNoAnswer), "cause", err)
		if !errors.Is(err, context.DeadlineExceeded) {
			db.reconnect() // Otherwise each dead connection would fail one call.
		}
	}
	return errNoAnswer
}

// reconnect replaces the connections of both pools. One that was opened to a standby, or while the database was
// read-only, stays read-only, and a new one may find the primary.
func (db *database) reconnect() {
	db.calls.Reset()
	db.resetWork()
}

// resetWork replaces the work pool's connections, at most once a second, because the queues poll much more often.
func (db *database) resetWork() {
	now := time.Now().Unix()
	last := db.lastReset.Swap(now)
	if now != last {
		db.work.Reset()
	}
}

// noteWorkError sees the errors of DBOS's statements, which do not pass through translateError. The work pool may have
// read-only connections when the pool for calls has none.
func (db *database) noteWorkError(err error) {
	if refused, answered := errors.AsType[*pgconn.PgError](err); answered && refused.Code == readOnlyCode {
		db.resetWork()
	}
}

// checkDisk returns errDiskFull if the database cannot write a small temporary file. A write to a table would not show
// that, because it can reuse free pages, and it would leave dead rows.
func (db *database) checkDisk(ctx context.Context) error {
	if time.Since(time.Unix(db.hadRoom.Load(), 0)) < diskCheckInterval {
		return nil
	}
	// The series takes about 280 KB, and so goes to a file once the memory is limited.
	_, err := db.exec(ctx, `SET LOCAL work_mem = '64kB'; SELECT count(*) FROM generate_series(1, 20000)`)
	refused, answered := errors.AsType[*pgconn.PgError](err)
	switch {
	case answered && refused.Code == diskFullCode:
		return errDiskFull
	case answered || err == nil: // Another refusal, as by temp_file_limit, says nothing about the disk.
		db.hadRoom.Store(time.Now().Unix())
		return nil
	}
	return err
}

// row reads one row. It returns [pgx.ErrNoRows] if there is none.
func (db *database) row(ctx context.Context, sql string, args []any, into ...any) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	return db.translateError(db.calls.QueryRow(ctx, sql, args...).Scan(into...))
}

// collect reads all of a query's rows, so that the connection is free before anything is done with them.
func collect[T any](ctx context.Context, db *database, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	rows, _ := db.calls.Query(ctx, sql, args...) // CollectRows returns the same error.
	all, err := pgx.CollectRows(rows, scan)
	return all, db.translateError(err)
}

// exec runs a statement, and reports whether it affected any row.
func (db *database) exec(ctx context.Context, sql string, args ...any) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout(ctx))
	defer cancel()
	tag, err := db.calls.Exec(ctx, sql, args...)
	return tag.RowsAffected() > 0, db.translateError(err)
}

// transaction commits unless do fails.
func (db *database) transaction(ctx context.Context, do func(context.Context, pgx.Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout(ctx))
	defer cancel()
	return db.translateError(db.calls.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		// DBOS ignores deadlines inside a caller's transaction, so close the socket to interrupt it.
		socket := conn.Conn().PgConn().Conn()
		stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
		defer stop()
		return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error { return do(ctx, tx) })
	}))
}

// sanitize replaces NUL and invalid UTF-8, which a text column cannot hold.
func sanitize(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}
