package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
)

// Match tells whether one fact passes. A list passes if one of its elements does, and an object
// if one of its keys does; != and !~ are the opposites of = and =~.
func (t *Test) Match(fact snapshot.Fact) Verdict {
	var verdict Verdict
	switch {
	case fact.Value.IsObject():
		verdict = t.holdsForKeys(&fact)
	case fact.Value.IsArray():
		verdict = t.holdsForElements(&fact)
	default:
		verdict = t.holds(&fact, fact.Value)
	}
	if t.Operator.Negated() {
		return verdict.Not()
	}
	return verdict
}

func (t *Test) holdsForElements(list *snapshot.Fact) (verdict Verdict) {
	for _, element := range list.Value.Entries() {
		if element.IsContainer() {
			verdict = verdict.Or(Unsettled("it is a list of maps or lists; compare a fact within them"))
		} else if verdict = verdict.Or(t.holds(list, element)); verdict.Truth == Yes {
			return verdict
		}
	}
	return verdict.Or(Unsettled(list.Unread().Unknown))
}

func (t *Test) holdsForKeys(object *snapshot.Fact) Verdict {
	const isMap = "it is a map; compare a fact within it"
	if t.Operator.Orders() {
		return Unsettled(isMap)
	}
	// A number is no key of a custom map whose keys are all words.
	isCustom := object.Declared == nil || object.Declared.Kind == facts.Any
	unlike := isCustom && t.pattern == nil && isDotted(t.Literal) && !object.Value.IsEmpty()
	for step := range object.Value.Entries() {
		if t.pattern != nil && t.pattern.MatchString(step.Key) || t.pattern == nil && step.Key == t.Literal {
			return Known(true)
		}
		unlike = unlike && !isVersion(step.Key)
	}
	if unlike {
		return Unsettled(isMap)
	}
	sought := factpath.Of(t.Literal)
	if t.pattern != nil {
		sought[0] = factpath.Step{Kind: factpath.Wildcard}
	}
	return Unsettled(object.LookupFunc(sought, func(snapshot.Fact) bool { return false }).Unknown)
}

// holds tests a plain value, which is the fact's or one of its elements, and leaves negation to the caller.
func (t *Test) holds(fact *snapshot.Fact, value snapshot.Value) Verdict {
	text, kind := value.Text(), kindOf(fact.Declared)
	switch {
	case t.pattern != nil:
		return Known(t.pattern.MatchString(text))
	case !value.IsString() && !value.IsNumber():
		if t.Operator.Orders() || text != "null" && !isJSONWord(t.Literal) {
			return t.unlike(text)
		}
		// YAML and templates also spell true as True.
		return Known(strings.EqualFold(text, t.Literal))
	case t.asNumber:
		return t.asQuantities(text)
	case t.asVersion, kind == facts.PackageVersion:
		return t.asVersions(fact, text)
	case value.IsNumber():
		return t.holdsForNumber(fact, text)
	case kind == facts.Date:
		return t.asDates(fact, text)
	case t.Operator.Orders():
		return t.ordersString(fact, text)
	case text == t.Literal, text == t.alias && text != "":
		return Known(true)
	case t.network.IsValid():
		// A fact that is a network, such as the destination of a route, equals only itself.
		inner := parseNetwork(text)
		return Known(inner == t.network || !strings.Contains(text, "/") && t.network.Contains(inner.Addr()))
	case t.number != nil && (t.sized || t.percent || spellsBytes(text)):
		order, ok := t.orderOf(text)
		return Known(ok && order == 0)
	default:
		return Known(false)
	}
}

func (t *Test) holdsForNumber(fact *snapshot.Fact, text string) Verdict {
	switch {
	case !t.Operator.Orders() && isJSONWord(t.Literal):
		return Known(false)
	// A file may spell a version as a number: 3.9 is below 3.10, and 16 below 16.1.2.
	case isDotted(t.Literal) && (t.number == nil || namesVersion(fact)):
		return t.asVersions(fact, text)
	case !t.Operator.Orders() && t.number == nil && hasDigit(t.Literal):
		return Known(false)
	default:
		return t.asQuantities(text)
	}
}

func (t *Test) ordersString(fact *snapshot.Fact, text string) Verdict {
	switch kind := kindOf(fact.Declared); {
	case kind == facts.Version, kind == facts.KernelRelease:
		return t.asVersions(fact, text)
	case t.network.IsValid():
		if address := parseNetwork(text).Addr(); address.BitLen() == t.network.Addr().BitLen() {
			return t.accepts(address.Compare(t.network.Addr()))
		} else if kind == facts.Address {
			return t.unlike(text)
		}
	case strings.Count(text, "/") == 2 && strings.Trim(text, digits+"/") == "":
		return Unsettled(fmt.Sprintf("%s does not say which is the day and which the month; write the fact as ISO 8601", text))
	case t.date.valid:
		return t.asDates(fact, text)
	case t.sized, t.percent, spellsBytes(text), strings.HasSuffix(text, "%"), strings.HasPrefix(text, "-"), strings.HasPrefix(t.Literal, "-"):
		return t.asQuantities(text)
	}
	verdict := t.asVersions(fact, text)
	if order, ok := t.orderOf(text); ok && t.accepts(order) != verdict && !namesVersion(fact) {
		return Unsettled(fmt.Sprintf("%[1]s %[2]s %[3]s depends on whether they are versions or numbers; write version:%[3]s or number:%[3]s", text, t.Operator, t.Literal))
	}
	return verdict
}

func (t *Test) asQuantities(text string) Verdict {
	if order, ok := t.orderOf(text); ok {
		return t.accepts(order)
	}
	return t.unlike(text)
}

func (t *Test) asDates(fact *snapshot.Fact, text string) Verdict {
	if at, ok := ParseTime(text); ok && t.date.valid {
		return t.accepts(t.date.orderOf(at, fact.Now()))
	}
	return t.unlike(text)
}

func (t *Test) asVersions(fact *snapshot.Fact, text string) Verdict {
	scheme := versionScheme{kind: kindOf(fact.Declared)}
	if scheme.kind == facts.PackageVersion || scheme.kind == facts.KernelRelease {
		scheme.manager = fact.ManagerOf(text)
	}
	// A word such as "rolling" is neither above nor below 12, though pacman has versions such as r52.
	if isVersion(text) != isVersion(t.Literal) && scheme.kind != facts.PackageVersion {
		return t.unlike(text)
	}
	return t.accepts(scheme.of(text, t.Literal).against(text, t.Literal))
}

func (t *Test) accepts(order int) Verdict { return Known(t.Operator.accepts(order)) }

func (t *Test) unlike(text string) Verdict {
	return Unsettled(fmt.Sprintf("%.40q cannot be compared with %q", text, t.Literal))
}

func isJSONWord(text string) bool {
	return strings.EqualFold(text, "true") || strings.EqualFold(text, "false") || strings.EqualFold(text, "null")
}

func kindOf(declared *facts.Node) facts.ValueKind {
	if declared == nil {
		return ""
	}
	return declared.ValueKind
}

// NamedAsVersion reports whether a fact has no declared kind, and its keys say that it is a version.
func NamedAsVersion(fact snapshot.Fact) bool {
	return kindOf(fact.Declared) == "" && namesVersion(&fact)
}

// namesVersion reports whether the last key of a fact says version or release, or one above it says version.
func namesVersion(fact *snapshot.Fact) bool {
	last := true
	for _, step := range slices.Backward(fact.Path) {
		key := strings.ToLower(step.Key)
		if strings.Contains(key, "version") && !strings.Contains(key, "conversion") || last && strings.Contains(key, "release") {
			return true
		}
		last = last && step.Kind == factpath.Index
	}
	return false
}
