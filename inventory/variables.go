package inventory

import (
	"slices"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/internal/suggest"
	"github.com/rivet-fleet/rivet-fleet/inventory/source"
	"github.com/rivet-fleet/rivet-fleet/inventory/value"
)

// Our own variables.
const (
	expectVariable       = "rivet_expect"
	factsDirVariable     = "rivet_facts_dir"
	probeDirVariable     = "rivet_probe_dir"
	peersVariable        = "rivet_peers"
	withVariable         = "rivet_with"
	pushFactsVariable    = "rivet_push_facts"
	filesVariable        = "rivet_files"
	certificatesVariable = "rivet_certificates"
	healthIgnoreVariable = "rivet_health_ignore"
)

const (
	keyHint   = "name the key's file in ansible_private_key_file, load it into ssh-agent, or set RIVET_FLEET_PRIVATE_KEY"
	flagsHint = "rivet-fleet chooses sudo's flags itself"
)

// unusedVariables has a hint for each variable that looks as if it changed a login, and does not.
var unusedVariables = map[string]string{
	"ansible_sudo":                       "Ansible has no such setting either: write ansible_become",
	"ansible_private_key":                keyHint,
	"ansible_ssh_private_key":            keyHint,
	"ansible_private_key_passphrase":     keyHint,
	"ansible_ssh_private_key_passphrase": keyHint,
	"ansible_ssh_pkcs11_provider":        "load the token into ssh-agent with ssh-add -s",
	"ansible_become_flags":               flagsHint,
	"ansible_sudo_flags":                 flagsHint,
	"ansible_sudo_chdir":                 flagsHint,
}

// checkVars catches a mistyped name of one of our variables, which would otherwise do nothing.
func (b *builder) checkVars(vars value.Value) error {
	ours := []string{
		expectVariable, factsDirVariable, probeDirVariable, withVariable, pushFactsVariable, peersVariable, filesVariable, certificatesVariable,
		healthIgnoreVariable,
	}
	for _, field := range vars.Fields() {
		name := field.Name
		hint := unusedVariables[name]
		if strings.HasPrefix(name, "ansible_paramiko_") {
			hint = "paramiko's hosts are reached as those of ssh are: write ansible_host, ansible_user and so on"
		}
		if hint != "" && !b.named[name] {
			b.named[name] = true
			b.warn(field.Value.Position().Errorf("%s is not used", name).WithHint("%s", hint))
		}
		if name == "" || name[0] != 'r' && name[0] != 'R' || slices.Contains(ours, name) {
			continue
		}
		at := field.Value.Position()
		if meant := suggest.Closest(name, slices.Values(ours)); meant != "" && startsLikeOurs(name) {
			return at.Errorf("unknown variable %s", name).WithHint("did you mean %s?", meant)
		}
		if strings.HasPrefix(name, "rivet_") {
			b.warn(at.Errorf("%s is not a setting of rivet-fleet", name).WithHint("its settings are %s", strings.Join(ours, ", ")))
		}
	}
	return nil
}

// startsLikeOurs tells rivte_peers, a slip, from raft_peers, which is somebody's variable.
func startsLikeOurs(name string) bool {
	const ours = "rivet"
	first, _, _ := strings.Cut(strings.ToLower(name), "_")
	return strings.HasPrefix(first, ours) || suggest.Closest(first, slices.Values([]string{ours})) != ""
}

func (b *builder) addHostVars(host *Host, vars value.Value) error {
	if err := wantVars(vars, host.Name); err != nil {
		return err
	}
	host.addLayer(vars)
	return b.checkVars(vars)
}

const varsHint = `write each variable as "name: value", with a space after the colon`

func wantVars(vars value.Value, owner string) error {
	isEmpty := vars.Literal() == "" && len(vars.Items()) == 0
	if vars.Kind() == value.Map || vars.Kind() == value.Null || isEmpty {
		return nil
	}
	return vars.Position().Errorf("the variables of %s are %s, and must be a map", source.Excerpt(owner), vars.Kind()).WithHint(varsHint)
}

func (b *builder) warnDuplicates(duplicates ...value.Duplicate) {
	for _, twice := range duplicates {
		b.warn(twice.Kept.Position().Errorf("the key %s is given twice; this one replaces that of line %d", twice.Name, twice.Lost.Position().Line))
	}
}

// newMap returns null for no fields.
func (b *builder) newMap(fields []value.Field) value.Value {
	if len(fields) == 0 {
		return value.Value{}
	}
	vars, duplicates := value.NewCheckedMap(fields)
	b.warnDuplicates(duplicates...)
	return vars
}
