package gather

import (
	"cmp"
	"errors"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
)

const netDir = "/sys/class/net/"

// listLinks prefers the kernel's own list: sysfs shows the namespace of whoever mounted it.
// It returns those that it could read, also beside an error.
func listLinks(h *host.Host) (links []host.Link, failure error) {
	if h.Links != nil {
		if links, err := h.Links(); err == nil {
			return links, nil
		}
	}
	names, failure := h.List(netDir)
	for _, name := range names {
		link, err := readLink(h, name)
		// bonding_masters is a file.
		if info, statErr := h.Stat(netDir + name); statErr == nil && info.IsDir() && !errors.Is(err, syscall.ENODEV) {
			links, failure = append(links, link), cmp.Or(err, failure)
		}
	}
	return links, failure
}

// readLink reads from sysfs what netlink would say. ENODEV means that the link is going.
func readLink(h *host.Host, name string) (link host.Link, failure error) {
	dir := netDir + name + "/"
	read := func(file string) string {
		value, err := h.Value(dir + file)
		if err != nil && !absent(err) || errors.Is(err, syscall.ENODEV) {
			failure = err
		}
		return value
	}
	index := func(file string) int {
		n, _ := strconv.Atoi(read(file))
		return n
	}
	link = host.Link{Name: name, Loopback: name == "lo", MAC: read("address"), State: read("operstate"), Index: index("ifindex"), Master: index("master/ifindex")}
	link.MTU, _ = strconv.ParseUint(read("mtu"), 10, 32)
	switch link.Kind = parseAssignments(read("uevent"))["DEVTYPE"]; link.Kind {
	case "wlan", "wwan":
		link.Kind = "" // physical
	case "bond":
		link.BondMode, _, _ = strings.Cut(read("bonding/mode"), " ")
		if active := read("bonding/active_slave"); active != "" {
			link.ActiveMember = index("lower_" + active + "/ifindex")
		}
	case "vlan":
		link.Parent = index("iflink")
		// "bond0.100  VID: 100  REORDER_HDR: 1 ...", for root alone.
		if words := strings.Fields(h.First("/proc/net/vlan/" + name)); len(words) > 2 {
			link.VLANID = parseNumber(words[2])
		}
	}
	if link.Master != 0 {
		link.PermanentMAC = read("bonding_slave/perm_hwaddr")
		link.Backup, link.MonitorDown = read("bonding_slave/state") == "backup", read("bonding_slave/mii_status") == "down"
	}
	return link, failure
}

// inSysfs reports whether the link of that name in sysfs is this one, and not its namesake in another namespace.
func (s *survey) inSysfs(link host.Link) bool {
	return s.host.First(netDir+link.Name+"/address") == link.MAC
}

// mayHaveDevice spares the thousand virtual links of a container host a look for their hardware.
func mayHaveDevice(link host.Link) bool {
	return !link.Loopback && (link.Kind == "" || link.Kind == "ipoib" || link.Kind == "dsa" || link.Kind == "can")
}

func (s *survey) networkInterface(n network, link host.Link) facts.Interface {
	described := facts.Interface{
		MAC: nonzeroMAC(link.MAC), PermanentMAC: nonzeroMAC(link.PermanentMAC), MTU: link.MTU, OperationalState: link.State,
		Kind: link.Kind, Master: n.names[link.Master],
	}
	switch {
	case link.Loopback:
		described.Kind = "loopback"
	case link.Kind == "bond":
		described.Bond = n.bond(link)
	case link.Kind == "vlan":
		if described.VLAN = (&facts.VLAN{ID: link.VLANID, Parent: n.names[link.Parent]}); link.VLANID == nil {
			s.gap(filesOnly, "interfaces", link.Name, "vlan", "id")
		}
	}
	if !link.Loopback && s.inSysfs(link) {
		s.addSysfs(&described, link)
	}
	for _, address := range n.addresses[link.Index] {
		binding := facts.Binding{Address: address.Prefix.Addr().String(), PrefixLength: address.Prefix.Bits()}
		binding.Broadcast, binding.Peer, binding.Metric = addressText(address.Broadcast), addressText(address.Peer), address.Metric
		if address.Label != link.Name {
			binding.Label = asText(address.Label)
		}
		if address.Temporary {
			binding.Lifetime = facts.Temporary
		}
		switch {
		case address.Duplicate && address.Temporary: // the kernel makes another
		case address.Duplicate:
			described.DuplicateAddresses = append(described.DuplicateAddresses, binding.Address)
		case address.Prefix.Addr().Is4():
			described.Bindings = append(described.Bindings, binding)
		default:
			described.Bindings6 = append(described.Bindings6, binding)
		}
	}
	return described
}

func nonzeroMAC(mac string) string {
	if strings.Trim(mac, "0:") == "" {
		return ""
	}
	return mac
}

func (n network) bond(link host.Link) *facts.Bond {
	bond := &facts.Bond{Mode: link.BondMode, Active: n.names[link.ActiveMember]}
	for _, member := range n.links {
		if member.Master != link.Index || link.Index == 0 {
			continue
		}
		bond.Members = append(bond.Members, asText(member.Name))
		if member.State == "up" && (member.MonitorDown || member.Backup && link.BondMode == "802.3ad") {
			bond.Excluded = append(bond.Excluded, asText(member.Name))
		}
	}
	slices.Sort(bond.Members)
	slices.Sort(bond.Excluded)
	return bond
}

// addSysfs adds the speed of a link, and what its device is.
func (s *survey) addSysfs(described *facts.Interface, link host.Link) {
	dir := netDir + link.Name
	// Older drivers write "unknown" as an unsigned -1.
	if speed := s.number(dir+"/speed", "interfaces", link.Name, "speed"); speed != nil && *speed != math.MaxUint16 && *speed != math.MaxUint32 {
		described.Speed = *speed
	}
	if duplex := s.text(dir+"/duplex", "interfaces", link.Name, "duplex"); duplex == "full" || duplex == "half" {
		described.Duplex = duplex
	}
	if !mayHaveDevice(link) || !s.host.Exists(dir+"/device") {
		return
	}
	described.Kind = cmp.Or(link.Kind, "physical")
	described.Driver, described.PCI = s.linkName(dir+"/device/driver", "interfaces", link.Name, "driver"), pciAddress(s.host, dir)
	switch {
	case s.host.Firmware == nil:
		s.gap(filesOnly, "interfaces", every, "firmware")
	case isSuspended(s.host, dir+"/device"):
		s.gap(suspended, "interfaces", link.Name, "firmware")
	default:
		if version, err := s.host.Firmware(link.Name); s.ok(err, "interfaces", link.Name, "firmware") && version != "N/A" {
			described.Firmware = legible(version)
		}
	}
}

// linkName is the last element of what a symbolic link says, for the fact at keys.
func (s *survey) linkName(link string, keys ...string) string {
	if target, err := s.host.Readlink(link); s.ok(err, keys...) {
		return path.Base(target)
	}
	return ""
}
