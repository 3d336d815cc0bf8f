package middleware

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// burstSeconds is how many seconds' worth of requests a caller may send at once.
	burstSeconds = 5
	// maxBuckets limits the memory that unauthenticated requests from many addresses can use.
	maxBuckets = 10_000
)

// rateLimiter has a token bucket for each caller.
type rateLimiter struct {
	perSecond float64
	mu        sync.Mutex
	buckets   map[string]*rate.Limiter
}

func newRateLimiter(perSecond float64) *rateLimiter {
	return &rateLimiter{perSecond: perSecond, buckets: map[string]*rate.Limiter{}}
}

// take returns how long the caller has to wait, or 0 if the request may pass.
func (r *rateLimiter) take(key string) time.Duration {
	if r.perSecond <= 0 {
		return 0
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	bucket := r.buckets[key]
	if bucket == nil {
		if len(r.buckets) >= maxBuckets {
			// Dropping a bucket that is more than half full gives its caller few extra requests.
			maps.DeleteFunc(r.buckets, func(_ string, b *rate.Limiter) bool { return 2*b.TokensAt(now) >= float64(b.Burst()) })
		}
		if len(r.buckets) >= maxBuckets {
			clear(r.buckets)
		}
		bucket = rate.NewLimiter(rate.Limit(r.perSecond), int(min(max(r.perSecond*burstSeconds, burstSeconds), 1e9)))
		r.buckets[key] = bucket
	}
	reservation := bucket.ReserveN(now, 1)
	wait := reservation.DelayFrom(now)
	if wait > 0 {
		reservation.CancelAt(now)
	}
	return wait
}
