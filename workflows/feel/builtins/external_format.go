package builtins

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cockroachdb/apd/v3"

	"github.com/lockstep/lockstep/workflows/feel/values"
)

// javaFormat implements Java's String.format, for %s, %d, %f, %b, %n and %%, with a width, a
// precision and the flags "-" and "0".
func javaFormat(run *values.Run, a []value) value {
	template := text(a[0])
	args := a[1:]
	if len(args) == 1 {
		args = values.AsList(args[0])
	}
	var result strings.Builder
	for {
		before, rest, found := strings.Cut(template, "%")
		result.WriteString(before)
		if !found {
			return values.String(result.String())
		}
		end := len(rest) - len(strings.TrimLeft(rest, "-0123456789."))
		if end == len(rest) {
			return values.Nullf("the format %s ends in the middle of a conversion", values.Brief(a[0]))
		}
		options := rest[:end]
		verb := rest[end]
		template = rest[end+1:]
		if i := strings.IndexByte("%n", verb); i >= 0 {
			result.WriteByte("%\n"[i])
			continue
		}
		if len(args) == 0 {
			return values.Nullf("the format %s has more conversions than arguments", values.Brief(a[0]))
		}
		field, ok := formatField(options, verb, args[0])
		if !ok {
			return values.Nullf("the format %s cannot write %s; it knows %%s, %%d, %%f and %%b", values.Brief(a[0]), values.Describe(args[0]))
		}
		run.Spend(4 + values.Cost(args[0]) + values.Cost(values.String(field)))
		run.CheckTextLength(result.Len() + len(field))
		result.WriteString(field)
		args = args[1:]
	}
}

// formatField formats v for one conversion of javaFormat. The options are the text between the %
// and the verb. It reports false if the verb does not apply to v, or the options are not valid.
func formatField(options string, verb byte, v value) (string, bool) {
	widthText, precisionText, hasPrecision := strings.Cut(strings.TrimPrefix(options, "-"), ".")
	width, widthErr := strconv.ParseUint("0"+widthText, 10, 12)
	precision, precisionErr := strconv.ParseUint("0"+precisionText, 10, 12)
	field := v.Text()
	switch {
	case widthErr != nil || precisionErr != nil:
		return "", false
	case verb == 's' && hasPrecision:
		runes := []rune(field)
		field = string(runes[:min(len(runes), int(precision))])
	case verb == 'f' && v.Kind() == values.KindNumber:
		if !hasPrecision {
			precision = 6
		}
		rounded := round(asDecimal(v), int32(precision), apd.RoundHalfUp)
		if values.IsNull(rounded) {
			return "", false
		}
		whole, fraction, _ := strings.Cut(asDecimal(rounded).Text('f'), ".")
		field = strings.TrimSuffix(whole+"."+fraction+strings.Repeat("0", int(precision)-len(fraction)), ".")
	case verb == 's', verb == 'd' && values.IsInteger(v), verb == 'b' && v.Kind() == values.KindBoolean:
	default:
		return "", false
	}
	missing := max(0, int(width)-utf8.RuneCountInString(field))
	switch digits := strings.TrimPrefix(field, "-"); {
	case strings.HasPrefix(options, "-"):
		return field + strings.Repeat(" ", missing), true
	case strings.HasPrefix(options, "0"):
		return field[:len(field)-len(digits)] + strings.Repeat("0", missing) + digits, true
	}
	return strings.Repeat(" ", missing) + field, true
}
