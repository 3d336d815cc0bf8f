package dbos

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
)

// queuePatience is long, since one statement releases all the timers that have fallen due.
var queuePatience = time.Minute

// deadlines bound DBOS's statements, which have none. After a failover that closes no connection, its
// queues would otherwise wait for TCP to give up, while the server is ready. It is a [pgx.QueryTracer].
type deadlines struct {
	// set is false during a migration, which may take long.
	set atomic.Bool
}

type cancelKey struct{}

func (d *deadlines) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	if !d.set.Load() {
		return ctx
	}
	ctx, cancel := context.WithTimeout(ctx, queuePatience)
	return context.WithValue(ctx, cancelKey{}, cancel)
}

func (*deadlines) TraceQueryEnd(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryEndData) {
	if cancel, ok := ctx.Value(cancelKey{}).(context.CancelFunc); ok {
		cancel()
	}
}
