package gather

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io/fs"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
	"github.com/rivet-fleet/rivet-fleet/probe/reason"
)

const (
	// maxSocketRows is for each of the kernel's four tables. TCP's connections do not count.
	maxSocketRows = 10000
	maxPorts      = 1000
	// A server opens its listeners before its connections, so they are among its first descriptors.
	maxDescriptorsEach  = 1024
	maxDescriptorsInAll = 50000
)

// The states of a socket, as the kernel's tables write them.
const (
	stateSynReceived = "03"
	stateUnconnected = "07"
	stateListen      = "0A"
)

type listener struct {
	protocol string
	host.Socket
}

func (l listener) key() string { return l.protocol + "/" + strconv.Itoa(int(l.Address.Port())) }

func collectPorts(_ context.Context, s *survey) (facts.Ports, error) {
	if _, err := s.host.Stat("/proc/net/tcp"); absent(err) {
		return nil, errors.New(filesOnly)
	}
	var listeners []listener
	for _, table := range []string{"tcp", "tcp6", "udp", "udp6"} {
		found, answered := s.askListeners(table)
		if !answered {
			var err error
			found, err = s.readListeners(table)
			s.gapIn("/proc/net/"+table, err)
		}
		listeners = append(listeners, found...)
	}
	slices.SortFunc(listeners, func(a, b listener) int {
		return cmp.Or(cmp.Compare(a.Address.Port(), b.Address.Port()), a.Address.Compare(b.Address), cmp.Compare(a.UID, b.UID))
	})
	ports, users, isTemporary := facts.Ports{}, s.namesByID("/etc/passwd"), s.temporaryPorts()
	var firsts []listener
	for _, l := range listeners {
		port, known := ports[l.key()]
		if !known && len(ports) == maxPorts {
			s.gap(pastLimit(maxPorts, "ports"))
			continue
		}
		if !known {
			firsts, port.User = append(firsts, l), users.of(l.UID)
			if isTemporary(l) {
				port.Lifetime = facts.Temporary
			}
		}
		port.Addresses = slices.Compact(append(port.Addresses, l.Address.Addr().String()))
		ports[l.key()] = port
	}
	s.addProcesses(ports, firsts)
	return ports, nil
}

// askListeners asks by netlink where that loads no module. To write /proc/net/tcp the kernel searches
// its whole table of connections, which takes milliseconds even when it is empty.
func (s *survey) askListeners(table string) (listeners []listener, answered bool) {
	if s.host.TCPListeners == nil || table[:3] != "tcp" || s.host.Exists("/proc/modules") && !s.host.Exists("/sys/module/tcp_diag") {
		return nil, false
	}
	sockets, err := s.host.TCPListeners(table == "tcp6")
	for _, socket := range sockets {
		listeners = append(listeners, listener{"tcp", socket})
	}
	return listeners, err == nil
}

// readListeners stops at the first TCP connection, since the kernel lists all listeners before them.
func (s *survey) readListeners(table string) (listeners []listener, err error) {
	file, err := s.host.Open("/proc/net/" + table)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	rows, protocol := bufio.NewScanner(file), table[:3]
	if protocol == "tcp" {
		// The kernel searches its table of connections until it has filled the buffer.
		rows.Buffer(make([]byte, 256), 4096)
	}
	for n := 0; rows.Scan(); n++ {
		l, state := parseSocket(protocol, rows.Text())
		switch {
		case n > maxSocketRows:
			return listeners, errors.New(pastLimit(maxSocketRows, "sockets"))
		case state == stateListen, state == stateUnconnected && protocol == "udp":
			listeners = append(listeners, l)
		case protocol == "tcp" && state != "" && state != stateSynReceived: // kernels before 4.4 list those with their listener
			return listeners, nil
		}
	}
	return listeners, rows.Err()
}

// parseSocket reads "n: address:port peer:port state queues timer retries uid timeout inode". Any other row has no state.
func parseSocket(protocol, row string) (_ listener, state string) {
	fields := strings.Fields(row)
	if len(fields) < 10 {
		return listener{}, ""
	}
	ipText, portText, _ := strings.Cut(fields[1], ":")
	raw, _ := hex.DecodeString(ipText)
	for word := range slices.Chunk(raw[:len(raw)&^3], 4) { // each is printed as a number of this machine
		binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
	}
	ip, isAddress := netip.AddrFromSlice(raw)
	port, err := strconv.ParseUint(portText, 16, 16)
	uid, isID := parseID(fields[7])
	inode, _ := strconv.ParseUint(fields[9], 10, 64)
	if !isAddress || err != nil || !isID {
		return listener{}, ""
	}
	return listener{protocol, host.Socket{Address: netip.AddrPortFrom(ip.Unmap(), uint16(port)), UID: uid, Inode: inode}}, fields[3]
}

// temporaryPorts has to guess, since the kernel does not say who chose a port.
func (s *survey) temporaryPorts() func(listener) bool {
	const usualLowest = facts.LowestEphemeralPort
	lowest, highest := usualLowest, 60999
	if ends := numbered(strings.Fields(s.host.First("/proc/sys/net/ipv4/ip_local_port_range")), ""); len(ends) == 2 {
		lowest, highest = ends[0], ends[1]
	}
	reserved := parseList(s.host.First("/proc/sys/net/ipv4/ip_local_reserved_ports"))
	// Linux 4.6 gives a TCP listener a port at an odd distance from the start of its range, and leaves the others to connections.
	onlyOdd := lowest%2 == 0 && compareKernels(s.host.Uname.Release, "4.6") >= 0
	return func(l listener) bool {
		port := int(l.Address.Port())
		switch l.key() {
		case "udp/68", "udp/546": // DHCP clients
			return true
		case "udp/51820", "udp/41641", "tcp/50051", "udp/1194", "udp/4500", "udp/4789", "udp/5353", "udp/6081", "udp/8472":
			return false // WireGuard, Tailscale, gRPC, OpenVPN, IPsec, VXLAN, mDNS, Geneve and Flannel
		}
		if l.protocol == "tcp" && port < usualLowest {
			// A range that is widened for the sake of outgoing connections takes in the ports of most servers.
			return l.Address.Addr().IsLoopback() && !facts.IsServerPort(l.key())
		}
		serversChoice := l.protocol == "tcp" && onlyOdd && port%2 == 0
		_, isReserved := slices.BinarySearch(reserved, port)
		return port >= lowest && port <= highest && !serversChoice && !isReserved
	}
}

// addProcesses searches the descriptors of each process in turn, until every socket is found.
func (s *survey) addProcesses(ports facts.Ports, listeners []listener) {
	sought := map[string]string{}
	for _, l := range listeners {
		switch user := s.host.User; {
		case l.Inode == 0: // the kernel's own
		case user != nil && user.UID != 0 && user.UID != l.UID:
			s.gap(syscall.EACCES.Error(), l.key(), "process")
		default:
			sought["socket:["+strconv.FormatUint(l.Inode, 10)+"]"] = l.key()
		}
	}
	var pids []int
	var incomplete error
	if len(sought) > 0 {
		var names []string
		names, incomplete = s.host.List("/proc")
		pids = s.withoutKernelThreads(numbered(names, ""))
	}
	budget := maxDescriptorsInAll
	for ; len(pids) > 0 && len(sought) > 0; pids = pids[1:] {
		dir := "/proc/" + strconv.Itoa(pids[0])
		names, err := s.host.List(dir + "/fd")
		descriptors := numbered(names, "")
		if limit := min(maxDescriptorsEach, budget); len(descriptors) > limit {
			descriptors, incomplete = descriptors[:limit], errors.New("too many open files to search")
		}
		budget -= len(descriptors)
		for _, descriptor := range descriptors {
			var target string
			if target, err = s.host.Readlink(dir + "/fd/" + strconv.Itoa(descriptor)); errors.Is(err, fs.ErrPermission) {
				break
			}
			if key, found := sought[target]; found {
				port := ports[key]
				port.Process = asText(s.text(dir+"/comm", key, "process"))
				ports[key] = port
				delete(sought, target)
			}
		}
		if err != nil && !absent(err) {
			incomplete = err
		}
	}
	for _, key := range sought {
		if incomplete != nil {
			s.gap(reason.Of(incomplete), key, "process")
		}
	}
}

// withoutKernelThreads spares a host with many CPUs the search of thousands of processes that have no files.
func (s *survey) withoutKernelThreads(pids []int) []int {
	if s.host.First("/proc/2/comm") != "kthreadd" { // in a container, 2 is like any other
		return pids
	}
	children, _ := s.host.Text("/proc/2/task/2/children") // not every kernel has it
	threads := numbered(strings.Fields(children), "")
	return slices.DeleteFunc(pids, func(pid int) bool {
		_, found := slices.BinarySearch(threads, pid)
		return found
	})
}
