package inventory

import (
	"fmt"
	"slices"

	"github.com/rivet-fleet/rivet-fleet/inventory/jinja"
	"github.com/rivet-fleet/rivet-fleet/inventory/value"
	"github.com/rivet-fleet/rivet-fleet/inventory/vault"
)

// ErrUndefined is what Var returns, wrapped, for a name that the host lacks.
var ErrUndefined = jinja.ErrUndefined

// Host is one machine of an inventory.
type Host struct {
	Name string

	lineage *lineage
	// layers are the host's own maps of variables, lowest first. A range shares them.
	layers []value.Value
	// direct are the groups that list the host; needed only while loading.
	direct []*group
	file   *string
	line   int32
	// port is the one written with the name.
	port uint16
}

func (h *Host) addLayer(vars value.Value) {
	if len(vars.Fields()) > 0 {
		h.layers = append(h.layers, vars)
	}
}

func (h *Host) join(g *group) {
	if len(h.direct) == 0 || h.direct[len(h.direct)-1] != g {
		h.direct = append(h.direct, g)
		g.hosts = append(g.hosts, h)
	}
}

// Position returns where the host is first listed.
func (h *Host) Position() Position { return Position{File: *h.file, Line: int(h.line)} }

// Groups returns the sorted names of the host's groups and their ancestors, without all.
// Hosts share the slice: do not change it.
func (h *Host) Groups() []string { return h.lineage.names }

// written returns a variable with its templates unevaluated, or the sealed file that may set it.
func (h *Host) written(name string) (value.Value, bool) {
	v, ok := lookUp(h.layers, name)
	if !ok {
		v, ok = lookUp(h.lineage.layers, name)
	}
	if v.Kind() != value.Map || !h.lineage.inventory.defaults.MergeMaps {
		return v, ok
	}
	v = value.Value{}
	for _, layer := range h.allLayers() {
		if higher, ok := layer.Get(name); layer.Kind() == value.Sealed {
			v = layer
		} else if ok && (v.Kind() != value.Sealed || higher.Kind() != value.Map) {
			v = higher.Merge(v)
		}
	}
	return v, true
}

func lookUp(layers []value.Value, name string) (value.Value, bool) {
	for _, layer := range slices.Backward(layers) {
		if v, ok := layer.Get(name); ok {
			return v, true
		} else if layer.Kind() == value.Sealed {
			return layer, true
		}
	}
	return value.Value{}, false
}

func (h *Host) allLayers() []value.Value { return slices.Concat(h.lineage.layers, h.layers) }

// VarNames returns the names of the host's variables, sorted.
func (h *Host) VarNames() []string {
	var names []string
	for _, layer := range h.allLayers() {
		for _, field := range layer.Fields() {
			names = append(names, field.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Var returns a variable with its templates evaluated and its vault values decrypted.
// Beside VarNames it knows inventory_hostname, group_names and Ansible's other names for the host's place.
// Secrets in the value print as a mask: see [value.Value.Reveal].
func (h *Host) Var(name string) (value.Value, error) {
	v, ok := h.lookUp(name)
	if !ok {
		return v, fmt.Errorf("variable %s is %w", name, ErrUndefined)
	}
	v, err := h.resolve(name, v)
	return concealIf(value.NamesSecret(name), v, err)
}

// Sealed returns an error if one of the host's vault files stays shut. VarNames is then
// incomplete, and every variable is unknown but those set at a higher rank.
func (h *Host) Sealed() error {
	for _, layer := range h.allLayers() {
		if layer.Kind() == value.Sealed {
			return layer.Position().Errorf("it is encrypted, and may set any variable").WithHint(vault.PasswordHint)
		}
	}
	return nil
}

// MaskedVars returns a map of the host's variables that is fit to show: templates
// are as written, and secrets are secret.Mask, as is what a sealed file may override.
func (h *Host) MaskedVars() value.Value { return h.maskVars(h.lineage.maskedVars()) }

// maskVars takes from shared what the host does not set itself.
func (h *Host) maskVars(shared value.Value) value.Value {
	var fields []value.Field
	for _, name := range h.VarNames() {
		v, isShared := shared.Get(name)
		if _, own := lookUp(h.layers, name); own || !isShared {
			v, _ = h.written(name)
			v = v.Masked(value.NamesSecret(name), func(file string) bool { return h.lineage.inventory.decrypted[file] })
		}
		fields = append(fields, value.Field{Name: name, Value: v})
	}
	return value.NewMap(fields)
}
