package values

// Property is the operator ".": an entry of a context, a part of a temporal
// value or a range, or that property of every item of a list.
func Property(v Value, name string) Value {
	part, found := property(v, name)
	switch {
	case found:
		return part
	case v.Kind() == KindContext:
		return Nullf("no entry named %q in %s", name, Brief(v))
	}
	return PropagateNull([]Value{v}, "%s has no property %q", Describe(v), name)
}

// property is Property, but reports a missing property instead of explaining it.
func property(v Value, name string) (Value, bool) {
	switch x := v.cel.(type) {
	case *context:
		return x.Get(name)
	case *list:
		parts := make([]Value, len(x.items))
		for i, item := range x.items {
			if part, found := property(item, name); found {
				parts[i] = part
			}
		}
		return List(parts), true
	case *Moment:
		return x.property(name)
	case *Duration:
		return x.property(name)
	case *Range:
		return x.property(name)
	}
	return Value{}, false
}

// property returns a part of a date or time, such as its year, and reports whether its kind has
// that part.
func (m *Moment) property(name string) (Value, bool) {
	hasDate := m.Kind != KindTime
	hasTime := m.Kind != KindDate
	switch name {
	case "year":
		return Int(m.Wall.Year()), hasDate
	case "month":
		return Int(int(m.Wall.Month())), hasDate
	case "day":
		return Int(m.Wall.Day()), hasDate
	case "weekday":
		return Int((int(m.Wall.Weekday())+6)%7 + 1), hasDate
	case "hour":
		return Int(m.Wall.Hour()), hasTime
	case "minute":
		return Int(m.Wall.Minute()), hasTime
	case "second":
		return Number((&Duration{Units: int64(m.Wall.Second()), Nanos: int64(m.Wall.Nanosecond())}).amount()), hasTime
	case "time offset":
		if !m.Zone.Known {
			return Nullf("%s has no offset", m), hasTime
		}
		return Seconds(int64(m.Zone.Offset), 0), hasTime
	case "timezone":
		if m.Zone.Location == nil {
			return Nullf("%s has no named zone", m), hasTime
		}
		return String(m.Zone.Location.String()), hasTime
	}
	return Value{}, false
}

// property returns a part of a duration, such as its hours, and reports whether its kind has that
// part.
func (d *Duration) property(name string) (Value, bool) {
	inMonths := d.Kind == KindMonthDuration
	switch name {
	case "years":
		return Int(d.Units / 12), inMonths
	case "months":
		return Int(d.Units % 12), inMonths
	case "days":
		return Int(d.Units / secondsPerDay), !inMonths
	case "hours":
		return Int(d.Units / 3600 % 24), !inMonths
	case "minutes":
		return Int(d.Units / 60 % 60), !inMonths
	case "seconds":
		return Number((&Duration{Units: d.Units % 60, Nanos: d.Nanos}).amount()), !inMonths
	}
	return Value{}, false
}

// property returns an end of a range, or whether that end is included.
func (r *Range) property(name string) (Value, bool) {
	switch name {
	case "start":
		return r.Start, true
	case "end":
		return r.End, true
	case "start included":
		return Bool(r.StartIncluded), true
	case "end included":
		return Bool(r.EndIncluded), true
	}
	return Value{}, false
}
