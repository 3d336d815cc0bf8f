package dbos

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
)

// queueTimeout is long, because a single statement releases all the timers that are due.
var queueTimeout = time.Minute

// deadlineTracer adds a deadline to DBOS's statements, which have none. Otherwise, after a failover that closes no
// connection, the queues would wait for a TCP timeout while the server reports that it is ready. It implements
// [pgx.QueryTracer].
type deadlineTracer struct {
	// enabled is false during a migration, which may take a long time.
	enabled atomic.Bool
	// onError is given the error of each statement that fails.
	onError func(error)
}

type cancelKey struct{}

func (d *deadlineTracer) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	if !d.enabled.Load() {
		return ctx
	}
	ctx, cancel := context.WithTimeout(ctx, queueTimeout)
	return context.WithValue(ctx, cancelKey{}, cancel)
}

func (d *deadlineTracer) TraceQueryEnd(ctx context.Context, _ *pgx.Conn, data pgx.TraceQueryEndData) {
	if data.Err != nil {
		d.onError(data.Err)
	}
	if cancel, ok := ctx.Value(cancelKey{}).(context.CancelFunc); ok {
		cancel()
	}
}

// timePerRow is added to the timeout of a write for each row of a whole record, which may be long if it is restored.
const timePerRow = time.Millisecond

type rowCountKey struct{}

// withRowCount returns a context for a write of that many rows.
func withRowCount(ctx context.Context, rows int) context.Context {
	return context.WithValue(ctx, rowCountKey{}, rows)
}

func writeTimeout(ctx context.Context) time.Duration {
	rows, _ := ctx.Value(rowCountKey{}).(int)
	return queryTimeout + time.Duration(rows)*timePerRow
}
