package extension

import (
	"strings"
	"testing"
)

func TestSimpleJUELBecomesFEEL(t *testing.T) {
	for juel, want := range map[string]string{
		`${a == 'it\'s "x"' || !b.c}`:    `a = "it's \"x\"" or not(b.c)`,
		`#{not (a ge 1.5 && b ne null)}`: `not((a >= 1.5 and b != null))`,
		`${a ? -1 : größe div 2}`:        `if a then -1 else größe / 2`,
		`${a == "&&"}`:                   `a = "&&"`,
	} {
		if got := Source(juel); got != want {
			t.Errorf("%s: got %s, want %s", juel, got, want)
		}
	}
	for _, juel := range []string{"${}", "${a.b()}", "${a[0]}", "${(a}", "${a b}", "${a} and ${b}", "${'a}", "${" + strings.Repeat("!", 1e5) + "a}"} {
		if got, ok := fromJUEL(juel); ok {
			t.Errorf("%.20s gave %.20s", juel, got)
		}
	}
}
