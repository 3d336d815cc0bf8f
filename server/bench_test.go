package server_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/lockstep/lockstep/server"
)

// page is a page that a signed-in browser fetches.
type page struct {
	browser testClient
	path    string
}

func (s *testServer) page(path string) page {
	browser, _ := s.auditor.signIn()
	return page{browser, path}
}

func (p page) fetch() time.Duration {
	began := time.Now()
	p.browser.open(p.path).want(200)
	return time.Since(began)
}

func median(times []time.Duration) float64 {
	return float64(slices.Sorted(slices.Values(times))[len(times)/2])
}

// compare fetches a large page and small ones in turn, and reports the ratios of their median times.
func compare(b *testing.B, large page, small map[string]page) {
	const rounds, bar = 301, 2
	b.ReportMetric(0, "ns/op")
	times := map[page][]time.Duration{}
	for range rounds {
		times[large] = append(times[large], large.fetch())
		for _, p := range small {
			times[p] = append(times[p], p.fetch())
		}
	}
	b.ReportMetric(median(times[large])/1e3, "µs/page")
	for name, p := range small {
		b.ReportMetric(median(times[large])/median(times[p]), "×"+name)
		if median(times[large]) > bar*median(times[p]) {
			b.Logf("×%s is over the bar of %d", name, bar)
		}
	}
}

func listOf(b *testing.B, sessions int) page {
	s := newTestServer(b)
	for n := range sessions {
		s.agent.start("review", fmt.Sprint("Task ", n))
	}
	return s.page("/")
}

func sessionOf(b *testing.B, rows int64) page {
	s := newTestServer(b)
	return s.page(s.agent.start("loop", "").growTo(rows).path(""))
}

func BenchmarkAListOf10000SessionsAgainstShortOnes(b *testing.B) {
	compare(b, listOf(b, 10_000), map[string]page{"10-sessions": listOf(b, 10), "100-sessions": listOf(b, 100)})
}

func BenchmarkASessionOf10000RowsAgainstShortOnes(b *testing.B) {
	large := sessionOf(b, 10_000)
	large.full().fetch() // or else each later fetch would leave out the rows too
	compare(b, large, map[string]page{"20-rows": sessionOf(b, 20), "100-rows": sessionOf(b, 100)})
}

// full returns a session's page with everything that is computed from its rows, however long that takes.
func (p page) full() page { return page{p.browser, p.path + "?whole=yes"} }

// fetchAfterRestart restarts the server, and fetches the page after a pause.
func (p page) fetchAfterRestart(pause time.Duration) time.Duration {
	p.browser.check(p.browser.stop())
	runtime.GC() // A new process would not have the previous server's garbage.
	p.browser.serve(server.HTTPOptions{})
	time.Sleep(pause)
	return p.fetch()
}

func BenchmarkFirstViewsOfLargePagesAgainstSmallOnes(b *testing.B) {
	const rounds = 9
	against := func(name string, large, small page, pause time.Duration) {
		b.Run(name, func(b *testing.B) {
			var larges, smalls []time.Duration
			for range rounds {
				larges = append(larges, large.fetchAfterRestart(pause))
				smalls = append(smalls, small.fetchAfterRestart(pause))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(larges)/1e6, "ms/large")
			b.ReportMetric(median(smalls)/1e6, "ms/small")
			b.ReportMetric(median(larges)/median(smalls), "×small")
		})
	}
	large := listOf(b, 10_000)
	small := listOf(b, 10)
	against("list-at-once", large, small, 0)
	against("list-after-half-a-second", large, small, time.Second/2)
	large = sessionOf(b, 10_000)
	small = sessionOf(b, 20)
	against("session", large, small, 0)
	against("session-with-its-replay", large.full(), small, 0)
}
