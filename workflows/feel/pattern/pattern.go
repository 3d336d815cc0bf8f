// Package pattern implements the regular expressions of XPath, which FEEL uses.
//
// Go's regexp has no back-references or class subtraction, and the libraries
// that do can only stop a runaway match by the clock. So this package parses
// XPath's syntax into regexp/syntax's tree and runs the compiled program
// itself, counting steps. It must never do work that it does not count.
//
// This package is not part of the promised API.
package pattern

import (
	"fmt"
	"iter"
	"regexp/syntax"
	"strings"
	"sync"
)

// Spend is called with the number of steps taken, and may panic to end the work.
type Spend func(steps int)

// Pattern is a compiled expression, safe for concurrent use.
type Pattern struct {
	program *syntax.Prog
	groups  int
	// choices numbers the program's branching instructions, and choiceCount counts them.
	choices     []int
	choiceCount int
	references  bool
	ignoreCase  bool
	cost        int
}

type cacheKey struct{ source, flags string }

// The cache holds small patterns only, and is emptied when full.
const (
	cacheEntries = 256
	cacheMaxCost = 20_000
)

var cache struct {
	sync.Mutex
	patterns map[cacheKey]*Pattern
}

// Compile compiles a pattern with flags from "smixq". It spends the same
// steps whether or not it has seen the pattern before.
func Compile(source, flags string, spend Spend) (*Pattern, error) {
	key := cacheKey{source, flags}
	cache.Lock()
	p := cache.patterns[key]
	cache.Unlock()
	if p != nil {
		spend(p.cost)
		return p, nil
	}
	p = new(Pattern)
	spendAndRecord := func(steps int) {
		spend(steps)
		p.cost += steps
	}
	if err := p.compile(source, flags, spendAndRecord); err != nil {
		return nil, err
	}
	if p.cost <= cacheMaxCost {
		cache.Lock()
		defer cache.Unlock()
		if cache.patterns == nil || len(cache.patterns) == cacheEntries {
			cache.patterns = map[cacheKey]*Pattern{}
		}
		cache.patterns[key] = p
	}
	return p, nil
}

// compile parses and compiles the source into p, and numbers the program's branching instructions.
func (p *Pattern) compile(source, flags string, spend Spend) error {
	spend(2 + len(source) + len(flags))
	if strings.Trim(flags, "smixq") != "" {
		return fmt.Errorf("its flags may only be s, m, i, x and q")
	}
	parser := newParser(source, flags, spend)
	tree, err := parser.parse()
	if err != nil {
		return err
	}
	p.program, err = syntax.Compile(tree.Simplify())
	if err != nil {
		return err
	}
	p.groups = len(parser.closed)
	p.references = parser.references
	p.ignoreCase = parser.ignoreCase
	p.choices = make([]int, len(p.program.Inst))
	for pc, inst := range p.program.Inst {
		if inst.Op == syntax.InstAlt {
			p.choices[pc] = p.choiceCount
			p.choiceCount++
		}
	}
	return nil
}

// Groups returns the number of capturing groups.
func (p *Pattern) Groups() int { return p.groups }

// Matches reports whether the pattern matches anywhere in the input.
func (p *Pattern) Matches(input string, spend Spend) bool {
	return newMatcher(p, input, spend).find(0)
}

// All yields the matches from left to right, each as the start and end of the
// whole and then of each group. The pattern must not match the empty string.
func (p *Pattern) All(input string, spend Spend) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		m := newMatcher(p, input, spend)
		for from := 0; m.find(from) && yield(m.slots[:2*(p.groups+1)]); {
			from = m.slots[1]
			m.forgetChoices(from)
			if from == m.slots[0] {
				from++ // an anchor can still match nothing in the middle of the input
			}
		}
	}
}

// Group returns the text of a group in a match, or "" if it took no part.
func Group(input string, match []int, group int) string {
	if 2*group >= len(match) || match[2*group] < 0 || match[2*group+1] < match[2*group] {
		return ""
	}
	return input[match[2*group]:match[2*group+1]]
}
