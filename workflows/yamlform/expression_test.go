package yamlform

import (
	"testing"

	"github.com/lockstep/lockstep/internal/yamltree"
)

func TestConditionsAsDevelopersTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		`a == 'x' && b != 2 || c === d`:       `a = "x" and b != 2 or c = d`,
		`a&&b||c!==d`:                         `a and b or c!=d`,
		`!a == b`:                             `not(a) = b`,
		`!a && !b.c[1].d`:                     `not(a) and not(b.c[1].d)`,
		`!(a || b) and !!c`:                   `not((a or b)) and not(not(c))`,
		`!list contains(xs, ')') or y`:        `not(list contains(xs, ")")) or y`,
		`!dry-run && !opt-in`:                 `not(dry-run) and not(opt-in)`,
		`if !a then!b else c`:                 `if not(a) then not(b) else c`,
		`!(x in (1..2]) || !(x in ]1..2[)`:    `not((x in (1..2])) or not((x in ]1..2[))`,
		`a == "x == 'y' && !z \" ||"`:         `a = "x == 'y' && !z \" ||"`,
		`a == 'say "it\'s" && go\n'`:          `a = "say \"it's\" && go\n"`,
		`customer's age > 3 && owner's x`:     `customer's age > 3 and owner's x`,
		`a /* it's && */ == 1 // don't || me`: `a /* it's && */ = 1 // don't || me`,
		`é == 'é'`:                            `é = "é"`,
		`a && !`:                              `a and !`,
		`x == 'open`:                          `x = "open`,
	} {
		if got := toFEEL(typed); got != want {
			t.Errorf("%s\n got %s\nwant %s", typed, got, want)
		}
	}
}

func TestOnlyTheExpressionsOfATemplateAreTranslated(t *testing.T) {
	typed := `It's a == b! {{ if !ok then '}}' else {a: {b: 1}}.a }} && {{x=='y'}} {{ open`
	want := `It's a == b! {{ if not(ok) then "}}" else {a: {b: 1}}.a }} && {{x="y"}} {{ open`
	if got := new(compiler).template(&yamltree.Node{Kind: yamltree.Scalar, Text: typed}); got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}
