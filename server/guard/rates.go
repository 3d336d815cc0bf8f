package guard

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// burstSeconds is how many seconds' worth of requests a caller may send at once.
	burstSeconds = 5
	// mostBuckets bounds the memory that strangers from many addresses can take.
	mostBuckets = 10_000
)

// rates has a token bucket for each caller.
type rates struct {
	perSecond float64
	mu        sync.Mutex
	buckets   map[string]*rate.Limiter
}

func newRates(perSecond float64) *rates {
	return &rates{perSecond: perSecond, buckets: map[string]*rate.Limiter{}}
}

// take returns how long the caller has to wait, or 0 if the request may pass.
func (r *rates) take(who string) time.Duration {
	if r.perSecond <= 0 {
		return 0
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	bucket := r.buckets[who]
	if bucket == nil {
		if len(r.buckets) >= mostBuckets {
			// Those that are more than half full lose little by being forgotten.
			maps.DeleteFunc(r.buckets, func(_ string, b *rate.Limiter) bool { return 2*b.TokensAt(now) >= float64(b.Burst()) })
		}
		if len(r.buckets) >= mostBuckets {
			clear(r.buckets)
		}
		bucket = rate.NewLimiter(rate.Limit(r.perSecond), int(min(max(r.perSecond*burstSeconds, burstSeconds), 1e9)))
		r.buckets[who] = bucket
	}
	reservation := bucket.ReserveN(now, 1)
	wait := reservation.DelayFrom(now)
	if wait > 0 {
		reservation.CancelAt(now)
	}
	return wait
}
