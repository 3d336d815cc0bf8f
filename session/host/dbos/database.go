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
	// patience bounds each exchange with the database, so that a call fails soon where that is gone.
	patience      = 5 * time.Second
	readyPatience = 3 * time.Second
	closePatience = 3 * time.Second
	// pingPatience is for a connection that has lain idle. One that is silent is then replaced, and the call goes on.
	pingPatience = time.Second

	callConnections = 16
	workConnections = 8
)

// settings keep a server that is paused or cut off within a transaction from holding the others up, and
// see to it that a commit is on disk when it is acknowledged, whatever the database's default.
const settings = `SELECT set_config('idle_in_transaction_session_timeout', '4s', false),
	set_config('tcp_keepalives_idle', '10', false), set_config('tcp_keepalives_interval', '2', false),
	CASE WHEN current_setting('synchronous_commit') = 'off' THEN set_config('synchronous_commit', 'on', false) END`

// Callers are told no more than this, since /readyz needs no token. The log has the cause.
const (
	errNoAnswer = host.Unavailable("the database does not answer")
	errReadOnly = host.Unavailable("the database is read-only")
)

// database gives each exchange a deadline, and each failure its meaning.
type database struct {
	// Calls have a pool of their own, so that neither they nor the queues starve the other.
	calls, work *pgxpool.Pool
	// heads and swaps are the two statements of a call. Apart, a read never waits for a sync.
	heads, swaps together
	deadlines    deadlines // of the pool work
	log          *slog.Logger
	lastLogged   atomic.Int64 // in Unix seconds
}

func connect(ctx context.Context, url string, log *slog.Logger) (*database, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil { // which may quote the password
		return nil, errors.New("the database's URL cannot be read; write it as postgres://USER:PASSWORD@HOST:5432/NAME, with odd characters percent-encoded")
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = callConnections
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = patience
	}
	if config.PingTimeout == 0 {
		config.PingTimeout = pingPatience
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
	forWork.ConnConfig.Tracer = &db.deadlines
	db.heads.db, db.swaps.db = db, db
	db.calls, err = pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	db.work, err = pgxpool.NewWithConfig(ctx, forWork)
	if err != nil {
		db.calls.Close()
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	err = db.calls.Ping(ctx)
	if err == nil {
		return db, nil
	}
	db.close()
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok && !passes(refused) {
		return nil, fmt.Errorf("the database refuses the connection: %s; check the user, password and name in its URL", refused.Message)
	}
	return nil, host.Unavailable(strings.Join(strings.Fields(err.Error()), " ") + ". Check that the database runs, and the host, port and sslmode in its URL")
}

// close does not wait long for connections to a database that hangs.
func (db *database) close() {
	closed := make(chan struct{})
	go func() {
		db.calls.Close()
		db.work.Close()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(closePatience):
	}
}

// passes tells the classes of error that a retry may mend: connection, rollback, resources (but for a full disk) and shutdown.
func passes(err *pgconn.PgError) bool {
	return slices.ContainsFunc([]string{"08", "40", "533", "57", "25P03"}, func(class string) bool { return strings.HasPrefix(err.Code, class) })
}

// meaning turns the driver's error into the host's.
func (db *database) meaning(err error) error {
	refused, answered := errors.AsType[*pgconn.PgError](err)
	_, unconnected := errors.AsType[*pgconn.ConnectError](err)
	switch {
	case err == nil || errors.Is(err, pgx.ErrNoRows) || errors.Is(err, context.Canceled) || errors.Is(err, host.ErrMoved):
		return err
	case answered && refused.Code == "25006": // a primary that has become a standby; new connections may find the new one
		db.calls.Reset()
		return errReadOnly
	case answered && !passes(refused) && !unconnected:
		return err
	}
	if now, last := time.Now().Unix(), db.lastLogged.Load(); now != last && db.lastLogged.CompareAndSwap(last, now) {
		db.log.Warn(string(errNoAnswer), "cause", err)
		if !errors.Is(err, context.DeadlineExceeded) {
			db.calls.Reset() // or each of its dead connections would fail a call
		}
	}
	return errNoAnswer
}

// row reads one row, or gives [pgx.ErrNoRows].
func (db *database) row(ctx context.Context, sql string, args []any, into ...any) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return db.meaning(db.calls.QueryRow(ctx, sql, args...).Scan(into...))
}

// collect reads all of a query's rows, so that the connection is free before anything is done with them.
func collect[T any](ctx context.Context, db *database, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	rows, _ := db.calls.Query(ctx, sql, args...) // the rows carry its error
	all, err := pgx.CollectRows(rows, scan)
	return all, db.meaning(err)
}

// exec reports whether a statement touched any row.
func (db *database) exec(ctx context.Context, sql string, args ...any) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	tag, err := db.calls.Exec(ctx, sql, args...)
	return tag.RowsAffected() > 0, db.meaning(err)
}

// transaction commits unless do fails.
func (db *database) transaction(ctx context.Context, do func(context.Context, pgx.Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return db.meaning(db.calls.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		// DBOS heeds no deadline within a caller's transaction, so the socket is closed under it.
		socket := conn.Conn().PgConn().Conn()
		defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
		return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error { return do(ctx, tx) })
	}))
}

// storable is text as a column can hold it.
func storable(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}
