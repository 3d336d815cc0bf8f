package builtins

import (
	"strings"
	"unicode/utf8"

	"github.com/lockstep/lockstep/workflows/feel/values"
)

func defineStrings(l library) {
	l.define("substring(string: string, start position: number, length?: number|null)", withReadCost(substring))
	l.define("string length(string: string)", withReadCost(func(a []value) value {
		return values.Int(utf8.RuneCountInString(text(a[0])))
	}))
	l.define("upper case(string: string)", withReadCost(func(a []value) value {
		return values.String(strings.ToUpper(strings.ReplaceAll(text(a[0]), "ß", "SS")))
	}))
	l.define("lower case(string: string)", withReadCost(func(a []value) value {
		return values.String(strings.ToLower(text(a[0])))
	}))
	l.define("substring before(string: string, match: string)", withReadCost(func(a []value) value {
		if before, _, found := strings.Cut(text(a[0]), text(a[1])); found {
			return values.String(before)
		}
		return values.String("")
	}))
	l.define("substring after(string: string, match: string)", withReadCost(func(a []value) value {
		_, after, _ := strings.Cut(text(a[0]), text(a[1]))
		return values.String(after)
	}))
	test := func(holds func(s, match string) bool) body {
		return withReadCost(func(a []value) value { return values.Bool(holds(text(a[0]), text(a[1]))) })
	}
	l.define("contains(string: string, match: string)", test(strings.Contains))
	l.define("starts with(string: string, match: string)", test(strings.HasPrefix))
	l.define("ends with(string: string, match: string)", test(strings.HasSuffix))
	l.define("string join(list: list, delimiter?: string|null)", stringJoin)
}

// substring implements substring(string, start position, length), which counts characters.
func substring(a []value) value {
	s := text(a[0])
	count := utf8.RuneCountInString(s)
	start, ok := positionToIndex(a[1], count)
	if !ok {
		// As in XPath, a start past the end selects nothing.
		if values.Sign(a[1]) > 0 {
			return values.String("")
		}
		return badPosition(a[1], count)
	}
	if values.Sign(a[2]) < 0 {
		return values.Nullf("the length %s is negative", a[2])
	}
	s = s[byteOffset(s, int64(start)):]
	if length, ok := truncate(a[2]); ok {
		s = s[:byteOffset(s, length)]
	}
	return values.String(s)
}

// byteOffset returns where the first n characters of s end.
func byteOffset(s string, n int64) int {
	for i := range s {
		n--
		if n < 0 {
			return i
		}
	}
	return len(s)
}

// stringJoin implements string join(list, delimiter), which skips nulls.
func stringJoin(run *values.Run, a []value) value {
	run.Spend(values.Cost(a[0]))
	var parts []string
	length := 0
	for _, item := range a[0].Items() {
		switch part, isString := item.AsString(); {
		case isString:
			parts = append(parts, part)
			length += len(part) + len(text(a[1]))
			run.CheckTextLength(length)
		case !values.IsNull(item):
			return values.Nullf("string join needs strings, but found %s", values.Describe(item))
		}
	}
	joined := values.String(strings.Join(parts, text(a[1])))
	run.Spend(values.Cost(joined))
	return joined
}
