package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/rivet-fleet/rivet-fleet/fixtures/awkward"
	"github.com/rivet-fleet/rivet-fleet/fixtures/need"
	"github.com/rivet-fleet/rivet-fleet/fixtures/probes"
)

// ansibleHost has addresses of every sort. Its default routes lead to a link whose other end is its own.
const ansibleHost = `
mount -t sysfs sysfs /sys
ip link add wan-0 type veth peer name port0
ip link add br0 type bridge
ip link set port0 master br0
for link in wan-0 port0 br0; do ip link set $link addrgenmode none up; done
ip address add 192.0.2.10/24 broadcast + dev wan-0
ip address add 192.0.2.11/24 dev wan-0
ip address add 192.0.2.12/24 dev wan-0 label wan-0:1
ip address add 198.51.100.1/25 broadcast + dev wan-0 metric 100
ip address add 203.0.113.1/28 broadcast + dev br0 label br0:web
ip address add 10.9.0.1 peer 10.9.0.2/30 dev br0
ip address add 2001:db8::10/64 dev wan-0 nodad
ip address add fe80::10/64 dev wan-0 nodad
ip route add default via 192.0.2.1
ip route add default via 2001:db8::1
echo '192.0.2.10 web-1.example.com web-1' >/etc/hosts
printf '%s\n' 'nameserver 192.0.2.53' 'domain example.com' 'search a.example b.example' 'options ndots:2 rotate' >/etc/resolv.conf
mkdir -p /etc/ansible/facts.d /run/data /run/part
mount -t tmpfs -o size=8m,nosuid,sync files:/export /run/data
mkdir /run/data/part
mount --bind /run/data/part /run/part
echo '{"text": "{{ 6*7 }}", "{{ 6*7 }}": [1, 2.5, null, true, "é"]}' >/etc/ansible/facts.d/app.fact
program /etc/ansible/facts.d/site.fact 'printf "[rack]\nRow = 4\n"'
`

// inOwnNetwork runs the test again in a network namespace with no route out, and reports whether this is that run.
func inOwnNetwork(t *testing.T) bool {
	const inside = "RIVET_FLEET_TEST_OWN_NETWORK"
	need.Root(t)
	if os.Getenv(inside) != "" {
		return true
	}
	unshare := need.Program(t, "unshare")
	if said, err := exec.Command(unshare, "--net", need.Program(t, "ip"), "link", "add", "type", "veth").CombinedOutput(); err != nil {
		need.Missing(t, "network namespaces are not allowed here: "+string(said))
	}
	again := exec.CommandContext(t.Context(), unshare, "--net", "sh", "-ec", `ip link set lo up; exec "$@"`, "sh", os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), inside+"=1")
	said, err := again.CombinedOutput()
	if t.Logf("%s", said); err != nil {
		t.Fatal(err)
	}
	return false
}

func TestAnsibleCacheAgreesWithSetup(t *testing.T) {
	need.Program(t, "ansible-playbook")
	cache := probes.CacheDir(t) // Building may need the network.
	if !inOwnNetwork(t) {
		return
	}
	host := awkward.Start(t, awkward.Kind{Name: "web-1", Setup: ansibleHost})
	compareWithSetup(t, host.Name, host.SSHConfig(), cache, false,
		"default_ipv4", "default_ipv6", "wan_0", "wan_0_1", "br0_web", "interfaces", "all_ipv4_addresses", "all_ipv6_addresses", "dns", "fqdn", "mounts", "devices",
		"os_family", "distribution", "distribution_version", "kernel_version", "memtotal_mb", "processor_vcpus", "pkg_mgr", "selinux", "ansible_local")
}

func TestARuleThatDivertsTheDefaultRouteIsSeen(t *testing.T) {
	cache := probes.CacheDir(t)
	if !inOwnNetwork(t) {
		return
	}
	const link = `ip link add wan type veth peer name far; ip link set wan up; ip link set far up
ip address add 192.0.2.10/24 dev wan; ip address add 2001:db8::10/64 dev wan nodad
for table in main 7; do ip route add default via 192.0.2.1 table $table; ip route add default via 2001:db8::1 table $table; done`
	for _, step := range [][2]string{{link, "false false"}, {"ip rule add from 192.0.2.99 table 7", "false false"}, {"ip -6 rule add table 7", "false true"}, {"ip rule add table 7", "true true"}} {
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", step[0]+"\nrivet-fleet facts --local --only networking")
		cmd.Env = append(os.Environ(), "RIVET_FLEET_CACHE_DIR="+cache, "GORACE=atexit_sleep_ms=0")
		said, err := cmd.Output()
		found := gjson.GetBytes(said, "facts.networking")
		if got := fmt.Sprint(found.Get("policy_routed").Bool(), found.Get("policy_routed6").Bool()); err != nil || got != step[1] {
			t.Errorf("after %s: got %s and %v, want %s", step[0], got, err, step[1])
		}
	}
}

// comparingPlaybook saves what a play gets from the cache, and then what it gets from setup.
const comparingPlaybook = `
- hosts: all
  tasks:
    - copy: {content: "{{ ansible_facts | to_json }}", dest: "{{ playbook_dir }}/cached.json"}
      delegate_to: localhost
    - meta: clear_facts
    - setup: {gather_subset: [all, "!facter", "!ohai"]}
      become: %t
    - copy: {content: "{{ ansible_facts | to_json }}", dest: "{{ playbook_dir }}/gathered.json"}
      delegate_to: localhost
`

// compareWithSetup requires that no exported value differs from setup's, and that the wanted facts are among them.
func compareWithSetup(t *testing.T, name, sshConfig, probeCache string, sudo bool, wanted ...string) {
	for layout, playbook := range playbookPrograms {
		t.Run(layout, func(t *testing.T) {
			program, dir := playbook(t), t.TempDir()
			for file, content := range map[string]string{
				"ssh_config": sshConfig, "play.yaml": fmt.Sprintf(comparingPlaybook, sudo),
				"inventory.yaml": "all: {hosts: {" + name + ": {ansible_python_interpreter: /usr/bin/python3}}}",
				"ansible.cfg":    "[defaults]\ngathering = smart\nfact_caching = jsonfile\nfact_caching_connection = cache\n[ssh_connection]\npipelining = true\nssh_args = -F ssh_config\n",
			} {
				if err := os.WriteFile(filepath.Join(dir, file), []byte(content), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			run := func(program string, args ...string) string {
				cmd := exec.CommandContext(t.Context(), program, args...)
				cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOME="+dir, "LC_ALL=C.UTF-8", "RIVET_FLEET_CACHE_DIR="+probeCache, "GORACE=atexit_sleep_ms=0")
				said, err := cmd.CombinedOutput()
				if err != nil {
					t.Fatalf("%s %v: %v\n%s", program, args, err, said)
				}
				return string(said)
			}
			run("rivet-fleet", "collect", "inventory.yaml", "--ssh-config", "ssh_config", "--with", "ansible_local", fmt.Sprint("--sudo=", sudo))
			release := regexp.MustCompile(`2\.\d+`).FindString(run(program, "--version"))
			run("rivet-fleet", "export", "--to", "ansible-cache", "--out", "cache", "--ansible-core", release)
			if said := run(program, "-i", "inventory.yaml", "play.yaml"); strings.Contains(said, "Gathering Facts") {
				t.Fatalf("Ansible gathered for itself:\n%s", said)
			}
			cached, gathered := readFacts(t, dir, "cached.json"), readFacts(t, dir, "gathered.json")
			for _, own := range []string{"rivet_fleet_seen", "gather_subset", "_ansible_facts_gathered"} {
				delete(cached, own)
			}
			for _, fact := range wanted {
				if cached[fact] == nil {
					t.Errorf("the cache lacks %s", fact)
				}
			}
			t.Logf("%d values compared", compareFacts(t, "facts", cached, gathered))
		})
	}
}

func readFacts(t *testing.T, dir, name string) (found map[string]any) {
	text, _ := os.ReadFile(filepath.Join(dir, name))
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.UseNumber()
	if err := decoder.Decode(&found); err != nil {
		t.Fatal(name, err)
	}
	return found
}

// compareFacts lets an object of ours lack keys, unless it is empty, and counts the values in it.
func compareFacts(t *testing.T, path string, ours, theirs any) (count int) {
	switch ours := ours.(type) {
	case map[string]any:
		if theirs, ok := theirs.(map[string]any); ok && len(ours) > 0 {
			// A play loops over these.
			if slices.Contains([]string{".devices", ".partitions", ".ansible_local"}, filepath.Ext(path)) && len(ours) != len(theirs) {
				t.Errorf("%s has %d entries, and setup has %d", path, len(ours), len(theirs))
			}
			for _, key := range slices.Sorted(maps.Keys(ours)) {
				if _, found := theirs[key]; !found {
					t.Errorf("setup has no %s.%s", path, key)
					continue
				}
				count += compareFacts(t, path+"."+key, ours[key], theirs[key])
			}
			return count
		}
	case []any:
		if theirs, ok := theirs.([]any); ok && len(ours) == len(theirs) {
			// Ansible has these in the order of a directory, or of its threads.
			if slices.Contains([]string{".mounts", ".interfaces", ".slaves", ".holders", ".all_ipv4_addresses", ".all_ipv6_addresses"}, filepath.Ext(path)) {
				slices.SortFunc(ours, byIdentity)
				slices.SortFunc(theirs, byIdentity)
			}
			for i := range ours {
				count += compareFacts(t, fmt.Sprint(path, ".", i), ours[i], theirs[i])
			}
			return count
		}
	}
	if !reflect.DeepEqual(ours, theirs) {
		t.Errorf("%s is %#v, and setup has %#v", path, ours, theirs)
	}
	return 1
}

func byIdentity(a, b any) int {
	if mount, ok := a.(map[string]any); ok {
		return byIdentity(mount["mount"], b.(map[string]any)["mount"])
	}
	return strings.Compare(fmt.Sprint(a), fmt.Sprint(b))
}
