package gather

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rivet-fleet/rivet-fleet/fixtures/need"
	"github.com/rivet-fleet/rivet-fleet/fixtures/probes"
	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
	"github.com/rivet-fleet/rivet-fleet/probe/wire"
	"github.com/rivet-fleet/rivet-fleet/remote"
	"github.com/rivet-fleet/rivet-fleet/remote/local"
)

// isolated runs the test again in mount and network namespaces of its own, and is true only there.
func isolated(t *testing.T) bool {
	t.Helper()
	const inside = "RIVET_FLEET_TEST_ISOLATED"
	if os.Getenv(inside) != "" {
		return true
	}
	need.Root(t)
	unshare := need.Program(t, "unshare")
	if exec.Command(unshare, "--mount", "--net", "true").Run() != nil {
		need.Missing(t, "namespaces cannot be made here")
	}
	again := exec.CommandContext(t.Context(), unshare, "--mount", "--net", os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v", "-test.timeout=2m")
	again.Env = append(os.Environ(), inside+"=1")
	output, err := again.CombinedOutput()
	if err != nil {
		t.Errorf("%v\n%s", err, output)
	} else if strings.Contains(string(output), "--- SKIP") {
		t.Skipf("%s", output)
	}
	return false
}

func ip(t *testing.T, commands string) {
	t.Helper()
	batch := exec.Command(need.Program(t, "ip"), "-batch", "-")
	batch.Stdin = strings.NewReader(commands)
	if output, err := batch.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func liveNetworking(t *testing.T, want gaps) facts.Networking {
	t.Helper()
	s := newShared(host.Live(host.Options{}), wire.Request{}).newSurvey("networking")
	value, err := collectNetworking(t.Context(), s)
	if err != nil || !maps.Equal(s.gaps, want) {
		t.Fatal(err, s.gaps)
	}
	return value
}

// awaitNetworking waits for what the kernel does in the background.
func awaitNetworking(t *testing.T, done func(facts.Networking) bool) facts.Networking {
	t.Helper()
	got := liveNetworking(t, nil)
	for patience := time.Now().Add(30 * time.Second); !done(got) && time.Now().Before(patience); got = liveNetworking(t, nil) {
		time.Sleep(10 * time.Millisecond)
	}
	return got
}

func words(values ...any) string { return strings.TrimSpace(fmt.Sprintln(values...)) }

const linkedPair = `link add name a type veth peer name b
link set dev a addrgenmode none up
link set dev b addrgenmode none up
link set dev lo up
address add 10.1.0.2/24 dev a
address add 2001:db8::2/64 dev a nodad
`

func bothUp(n facts.Networking) bool {
	return n.Interfaces["a"].OperationalState == "up" && n.Interfaces["b"].OperationalState == "up"
}

func TestALinkWhoseMessageIsHuge(t *testing.T) {
	if !isolated(t) {
		return
	}
	commands := linkedPair
	for i := range 400 {
		commands += fmt.Sprintf("link property add dev b altname n%0120d\n", i)
	}
	ip(t, commands+"link add name c type veth peer name d\n")
	if got := liveNetworking(t, nil).Interfaces; got["a"].Kind != "veth" || got["b"].Kind != "veth" || got["d"].Kind != "veth" {
		t.Errorf("got %v", got)
	}
}

func TestDefaultRoutesThatNameNexthopObjects(t *testing.T) {
	if !isolated(t) {
		return
	}
	if err := os.WriteFile("/proc/sys/net/ipv4/nexthop_compat_mode", []byte("0"), 0); err != nil {
		need.Missing(t, "this kernel has no nexthop objects")
	}
	ip(t, linkedPair)
	awaitNetworking(t, bothUp)
	ip(t, `nexthop add id 1 via 10.1.0.1 dev a
nexthop add id 2 via 10.1.0.9 dev a
nexthop add id 3 group 1/2
nexthop add id 4 via 2001:db8::1 dev a
route add default nhid 3
route add ::/0 nhid 4
route add 10.5.0.0/16 via inet6 2001:db8::1 dev a proto bgp
link add name cali1 up type veth peer name cali2
route add 10.244.0.7/32 dev cali1
`)
	got := liveNetworking(t, nil)
	if have := words(got.Primary, got.Gateway, got.IP, got.Gateway6, got.IP6); have != "a 10.1.0.1 10.1.0.2 2001:db8::1 2001:db8::2" {
		t.Errorf("got %s", have)
	}
	const want = "[{0.0.0.0/0 10.1.0.1 a 0  } {0.0.0.0/0 10.1.0.9 a 0  } {10.1.0.0/24  a 0  } {10.5.0.0/16 2001:db8::1 a 0  temporary} " +
		"{::/0 2001:db8::1 a 1024  } {2001:db8::/64  a 256  }]"
	if have := words(got.Routes); have != want {
		t.Errorf("got  %s\nwant %s", have, want)
	}
}

func TestAnAddressThatAnotherHostHasIsNoBinding(t *testing.T) {
	if !isolated(t) {
		return
	}
	ip(t, linkedPair)
	awaitNetworking(t, bothUp)
	ip(t, "address add 2001:db8::2/64 dev b\n")
	got := awaitNetworking(t, func(n facts.Networking) bool { return n.Interfaces["b"].Bindings6 == nil }).Interfaces["b"]
	if have := words(got.Bindings6, got.DuplicateAddresses); have != "[] [2001:db8::2]" {
		t.Errorf("got %s", have)
	}
}

func TestAFullRoutingTableIsNotRead(t *testing.T) {
	if !isolated(t) {
		return
	}
	ip(t, linkedPair)
	awaitNetworking(t, bothUp)
	commands := []byte("route add default via 10.1.0.1\n")
	for i := range maxRoutesRead + 100 {
		commands = fmt.Appendf(commands, "route add 11.%d.%d.0/24 via 10.1.0.1\n", i>>8, i&0xff)
	}
	ip(t, string(commands))
	if read, err := host.Live(host.Options{}).Routes(false, 10); len(read) != 11 || err != nil {
		t.Errorf("read %d routes (%v)", len(read), err)
	}
	if got := liveNetworking(t, gaps{"networking.routes": tooManyRoutes}); got.Gateway != "10.1.0.1" || got.Routes != nil {
		t.Errorf("got the gateway %q and %d routes", got.Gateway, len(got.Routes))
	}
}

func TestNetworkingOfARealKernel(t *testing.T) {
	if !isolated(t) {
		return
	}
	ip(t, `link add name eth0 address 02:00:00:00:00:01 mtu 9000 type veth peer name primary address 02:00:00:00:00:02
link set dev eth0 addrgenmode none up
link set dev primary addrgenmode none up
link set dev lo up
address add 172.16.128.2/24 dev eth0
address add 192.168.255.254/32 dev eth0 label eth0:0
address add 10.9.0.1 peer 10.9.0.2/32 dev primary
address add 2001:db8::1/64 dev primary nodad
address add 10.7.0.1/32 dev lo label lo:0
route add blackhole default metric 1
route add default dev primary metric 1 table 7
route add 0.0.0.0/1 dev primary
route add default tos 0x10 dev primary metric 2
route add default dev primary metric 100
route add default metric 20 src 10.7.0.1 nexthop via 172.16.128.1 dev eth0 nexthop via 10.9.0.2 dev primary
`)
	// sysfs still shows the links of the outer namespace, which may have an eth0 too.
	got := awaitNetworking(t, func(n facts.Networking) bool {
		return n.Interfaces["eth0"].OperationalState == "up" && n.Interfaces["primary"].OperationalState == "up"
	})
	for name, want := range map[string]string{
		"eth0":    "veth 02:00:00:00:00:01 9000 up 0  [{172.16.128.2 24     0} {192.168.255.254 32    eth0:0 0}] []",
		"primary": "veth 02:00:00:00:00:02 1500 up 0  [{10.9.0.1 32   10.9.0.2  0}] [{2001:db8::1 64     0}]",
	} {
		i := got.Interfaces[name]
		if described := words(i.Kind, i.MAC, i.MTU, i.OperationalState, i.Speed, i.Duplex, i.Bindings, i.Bindings6); described != want {
			t.Errorf("%s is %s, want %s", name, described, want)
		}
	}
	if route := words(got.Primary, got.Gateway, got.IP); route != "eth0 172.16.128.1 10.7.0.1" {
		t.Errorf("the default route is %s, want the first next hop and the route's source", route)
	}

	if err := unix.Mount("sysfs", "/sys", "sysfs", 0, ""); err != nil {
		t.Fatal(err)
	}
	if eth0 := liveNetworking(t, nil).Interfaces["eth0"]; eth0.Speed != 10000 || eth0.Duplex != "full" {
		t.Errorf("with its own sysfs, eth0 is %+v", eth0)
	}
	ip(t, "link set dev eth0 down\n")
	if got := liveNetworking(t, nil).Primary; got == "eth0" {
		t.Error("a dead next hop is primary")
	}
}

// mountDead mounts a FUSE file system whose server takes every request and answers only
// the greeting. Whoever then asks it something cannot even be killed.
func mountDead(t *testing.T, dir string) {
	t.Helper()
	fd, err := unix.Open("/dev/fuse", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		need.Missing(t, "FUSE is not available: "+err.Error())
	}
	if err := unix.Mount("dead", dir, "fuse.dead", 0, fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0", fd)); err != nil {
		t.Fatal(err)
	}
	server := os.NewFile(uintptr(fd), "/dev/fuse")
	t.Cleanup(func() {
		server.Close()
		_ = unix.Unmount(dir, unix.MNT_DETACH)
	})
	request := make([]byte, 1<<17)
	if _, err := server.Read(request); err != nil {
		t.Fatal(err)
	}
	// A header of length, error and the request's id, then version 7.22 of the protocol with no features.
	greeting := make([]byte, 16+24)
	binary.NativeEndian.PutUint32(greeting, uint32(len(greeting)))
	copy(greeting[8:16], request[8:16])
	binary.NativeEndian.PutUint32(greeting[16:], 7)
	binary.NativeEndian.PutUint32(greeting[20:], 22)
	if _, err := server.Write(greeting); err != nil {
		t.Fatal(err)
	}
	go func() {
		for err == nil {
			_, err = server.Read(request)
		}
	}()
}

func TestTheProbeAnswersPastDeadMounts(t *testing.T) {
	need.Root(t)
	store := probes.Store(t) // built outside, where modules can be fetched
	if !isolated(t) {
		return
	}
	if id, _ := os.ReadFile("/etc/machine-id"); len(id) < 32 {
		need.Missing(t, "this machine has no id")
	}
	var dead []string
	for range 20 {
		dir, _ := filepath.EvalSymlinks(t.TempDir())
		mountDead(t, dir)
		dead = append(dead, dir)
	}
	// One after another they would take 40 s.
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	records, err := remote.Collect(ctx, local.Conn(), remote.Job{
		Request: wire.Request{Groups: facts.BuiltIn, Cloud: wire.CloudNever}, Probes: store, ProbeDir: t.TempDir(),
	})
	if err != nil || ctx.Err() != nil {
		t.Fatal(err, ctx.Err())
	}
	record := records[slices.IndexFunc(records, func(r wire.Record) bool { return r.Group == "mounts" })]
	mounts := valueOf[facts.Mounts](t, record.Value)
	for _, dir := range dead {
		if m := mounts[dir]; m.Filesystem != "fuse.dead" || m.SizeBytes != nil || record.Gaps[facts.Path("mounts", dir, "size_bytes")] != "timed out" {
			t.Fatalf("%s is %+v, with gaps %v", dir, m, record.Gaps)
		}
	}
	if mounts["/"].SizeBytes == nil {
		t.Error("the root lost its size")
	}
}
