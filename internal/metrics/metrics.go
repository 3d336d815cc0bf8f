// Package metrics counts, and writes the counts in Prometheus's text format. The usual
// client library would add to the start of every process, and most of ours serve no metrics.
package metrics

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// ContentType is that of what [Family.Append] writes.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

// mostSeries bounds a family, since some labels come from workflows and services. The rest are counted as "other".
const mostSeries = 1000

// Family is one metric, with a series for each set of its labels' values. It is safe for concurrent use.
type Family struct {
	name, kind, help string
	labels           []string
	bounds           []float64

	mu     sync.Mutex
	series map[string]*series // by their labels, as they are written
}

type series struct {
	sum     float64
	buckets []uint64 // one for each bound, and one for all beyond
}

// Counter makes a family whose values only grow.
func Counter(name, help string, labels ...string) *Family {
	return &Family{name: name, kind: "counter", help: help, labels: labels, series: map[string]*series{}}
}

// Gauge makes a family whose values go up and down.
func Gauge(name, help string, labels ...string) *Family {
	family := Counter(name, help, labels...)
	family.kind = "gauge"
	return family
}

// Histogram makes a family that counts each value under the first of the ascending bounds that it does not exceed.
func Histogram(name, help string, bounds []float64, labels ...string) *Family {
	family := Counter(name, help, labels...)
	family.kind = "histogram"
	family.bounds = bounds
	return family
}

// Add adds to a series or, in a histogram, observes the amount. There is a value for each label.
func (f *Family) Add(amount float64, values ...string) {
	key := f.key(values)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.series[key] == nil && len(f.series) >= mostSeries {
		key = f.key(slices.Repeat([]string{"other"}, len(f.labels)))
	}
	s := f.series[key]
	if s == nil {
		s = &series{buckets: make([]uint64, len(f.bounds)+1)}
		f.series[key] = s
	}
	bucket, _ := slices.BinarySearch(f.bounds, amount)
	s.sum += amount
	s.buckets[bucket]++
}

func (f *Family) key(values []string) string {
	var key strings.Builder
	for i, label := range f.labels {
		key.WriteString(label + `="`)
		for _, r := range values[i] {
			if r == '\\' || r == '"' || r == '\n' {
				key.WriteByte('\\')
			}
			if r == '\n' {
				r = 'n'
			}
			key.WriteRune(r)
		}
		key.WriteString(`",`)
	}
	return key.String()
}

// Append writes the family as it stands.
func (f *Family) Append(text []byte) []byte {
	line := func(suffix, labels string, value float64) {
		if labels != "" {
			labels = "{" + strings.TrimSuffix(labels, ",") + "}"
		}
		text = fmt.Appendf(text, "%s%s%s %s\n", f.name, suffix, labels, strconv.FormatFloat(value, 'f', -1, 64))
	}
	text = fmt.Appendf(text, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", f.name, f.help, f.kind)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(f.series)) {
		s := f.series[key]
		if f.bounds == nil {
			line("", key, s.sum)
			continue
		}
		var count uint64
		for i, more := range s.buckets {
			bound := "+Inf"
			count += more
			if i < len(f.bounds) {
				bound = strconv.FormatFloat(f.bounds[i], 'f', -1, 64)
			}
			line("_bucket", key+`le="`+bound+`"`, float64(count))
		}
		line("_sum", key, s.sum)
		line("_count", key, float64(count))
	}
	return text
}
