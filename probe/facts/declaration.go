package facts

import (
	"slices"
	"strings"
)

// TransientLeftOut is the reason in Provenance.Gaps, under the path of a map,
// when its transient entries gave way to MaxSnapshotBytes.
const TransientLeftOut = "transient entries left out to fit the 1 MiB limit"

// Kind is the shape of a declared value.
type Kind string

// The kinds. An Object has fixed keys, and a Map has the host's.
const (
	Object  Kind = "object"
	Map     Kind = "map"
	List    Kind = "list"
	String  Kind = "string"
	Integer Kind = "integer"
	Number  Kind = "number"
	Boolean Kind = "boolean"
	Any     Kind = "any"
)

// ValueKind is what a string or a number stands for, which decides how it is ordered and shown.
// On a Map or List it is that of the entries.
type ValueKind string

// The value kinds. Plain text and plain numbers have none.
const (
	Version ValueKind = "version"
	// PackageVersion is ordered by the manager that reported it, and KernelRelease by that of the distribution.
	PackageVersion ValueKind = "package"
	KernelRelease  ValueKind = "kernel"
	// Date is ISO 8601, or the firmware's MM/DD/YYYY.
	Date    ValueKind = "date"
	Address ValueKind = "address"
	// Size is in bytes.
	Size    ValueKind = "size"
	Percent ValueKind = "percent"
	// Counter only grows, until a reboot or a reset.
	Counter ValueKind = "counter"
)

// Node declares one value. Nodes are shared, and must not be changed.
// The methods accept a nil Node, which stands for a value that is not declared.
type Node struct {
	// Name is the key of a field of an Object.
	Name      string
	Kind      Kind
	Doc       string
	ValueKind ValueKind
	// Since is the Revision that added the value.
	Since int
	// OnRequest marks a group that is collected only when asked for.
	OnRequest bool
	// Peers says how the value is compared among peers. Within has the comparisons of the value and all below it.
	Peers, Within Agreement
	// Follows is the path of a fact whose difference causes
	// that of this one and all below it; a * in it stands for this fact's own key.
	Follows string
	// Applies is a filter for the entries of the Map above that can have the value. It is empty if all can.
	Applies string
	// Volatile values change on an unchanged host. All below a volatile value is volatile.
	Volatile bool
	// Identity values are unique to a host: serials, UUIDs, names and addresses. So is all below one.
	Identity bool
	// Rivet marks a name that Rivet publishes.
	Rivet bool
	// Together marks a Map in which all that changes in one entry at a time is one change.
	Together bool
	// Required fields are in every Object that has them.
	Required bool
	Enum     []string
	// Fields are those of an Object, in the order of their declaration.
	Fields []*Node
	// Entry declares each value of a Map or List, and Key says what a Map's keys are.
	Entry *Node
	Key   string
	// Noun is what people call the entries, where Name is not.
	Noun string
	// ID names the fields that tell the objects of a List apart. An Ordered List is no set: its order has a meaning.
	ID      []string
	Ordered bool

	transients hasTransients
	redundant  bool
	// redundantEntries is set on a Map of which some entries repeat others.
	redundantEntries hasRedundantEntries
	// volatileEntry declares the entries of a Map that volatileWhen picks, which have more volatile fields than Entry.
	volatileEntry *Node
	volatileWhen  func(field func(name string) string) bool
}

type hasVolatileEntries interface {
	volatileIf() (volatileFields string, when func(field func(name string) string) bool)
}

type hasRedundantEntries interface {
	redundant(field func(name string) string) bool
}

type hasTransients interface {
	transient(key string, field func(name string) string) bool
	transientDoc() string
}

// Child returns the declaration of a field of an Object, or of any entry of a Map or List.
func (n *Node) Child(key string) *Node {
	if n == nil {
		return nil
	}
	for _, field := range n.Fields {
		if field.Name == key {
			return field
		}
	}
	return n.Entry
}

// ChildWith is Child for a value that is at hand, which may decide what is volatile in it. field is as for Transient.
func (n *Node) ChildWith(key string, field func(name string) string) *Node {
	if n.HasVolatileEntries() && n.volatileWhen(field) {
		return n.volatileEntry
	}
	return n.Child(key)
}

// HasVolatileEntries reports whether ChildWith can differ from Child.
func (n *Node) HasVolatileEntries() bool { return n != nil && n.volatileEntry != nil }

// Redundant reports whether a child changes only with another fact, as an alias does with its service. field is as for Transient.
func (n *Node) Redundant(key string, field func(name string) string) bool {
	child := n.Child(key)
	return child != nil && (child.redundant || n.redundantEntries != nil && n.redundantEntries.redundant(field))
}

// IsVolatile is Volatile, for a Node that may be nil.
func (n *Node) IsVolatile() bool { return n != nil && n.Volatile }

// IsIdentity is Identity, for a Node that may be nil.
func (n *Node) IsIdentity() bool { return n != nil && n.Identity }

// HasTransients reports whether this is a Map or List whose entries can be transient.
func (n *Node) HasTransients() bool { return n != nil && n.transients != nil }

// WholeEntry is the name of the field that stands for an entry which is itself a string.
const WholeEntry = ""

// Transient reports whether an entry of this Map or List comes and goes on an unchanged host.
// field returns a string field of that entry, or "". A List ignores key.
func (n *Node) Transient(key string, field func(name string) string) bool {
	return n.HasTransients() && n.transients.transient(key, field)
}

// TransientDoc says which entries are transient.
func (n *Node) TransientDoc() string {
	if !n.HasTransients() {
		return ""
	}
	return n.transients.transientDoc()
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}
