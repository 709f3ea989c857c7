package facts

import (
	"net/netip"
	"strings"
)

// Networking is the host's names and interfaces.
type Networking struct {
	Hostname      string     `json:"hostname,omitempty" fact:"identity" doc:"The kernel's host name, up to its first dot."`
	Domain        string     `json:"domain,omitempty" doc:"The rest of the kernel's host name. DNS is not asked."`
	FQDN          string     `json:"fqdn,omitempty" fact:"identity" doc:"The kernel's host name, when it has a domain."`
	Primary       string     `json:"primary,omitempty" doc:"Interface of the active IPv4 default route with the lowest metric."`
	Interfaces    Interfaces `json:"interfaces,omitempty" key:"name" doc:"Every network interface, by name."`
	IP            string     `json:"ip,omitempty" fact:"identity" kind:"address" since:"2" doc:"The host's address on the IPv4 default route."`
	IP6           string     `json:"ip6,omitempty" fact:"identity" kind:"address" since:"2" doc:"The same for IPv6. It is never a privacy or link-local address."`
	Gateway       string     `json:"gateway,omitempty" kind:"address" since:"2" doc:"Next hop of the IPv4 default route."`
	Gateway6      string     `json:"gateway6,omitempty" kind:"address" since:"2" doc:"Next hop of the IPv6 default route."`
	Routes        Routes     `json:"routes,omitempty" id:"destination,gateway,interface,metric" since:"2" doc:"The main table of both families, an entry for each next hop, without link-local routes and those of containers. A gap past 1,000."`
	PolicyRouted  bool       `json:"policy_routed,omitempty" fact:"redundant" since:"2" doc:"Only where a policy rule takes the IPv4 route to the Internet from another table than the main one, as with many VPNs."`
	PolicyRouted6 bool       `json:"policy_routed6,omitempty" fact:"redundant" since:"2" doc:"The same for IPv6."`
	DNS           DNS        `json:"dns,omitzero" since:"2" doc:"The resolver's settings, from /etc/resolv.conf."`
	CanonicalName string     `json:"canonical_name,omitempty" fact:"identity" since:"2" doc:"The name that the host's own name resolves to, a dotted one if there is any. Only where /etc/hosts settles it."`
}

// Interfaces holds network interfaces by name.
type Interfaces map[string]Interface

// Interface is one link and its addresses.
type Interface struct {
	MAC                string   `json:"mac,omitempty" fact:"identity" applies:"kind=physical" doc:"Hardware address. Left out when it is all zeros."`
	MTU                uint64   `json:"mtu,omitempty" peers:"same,if_common,if_present" follows:"networking.interfaces.*.operational_state" doc:"Largest packet, in bytes."`
	OperationalState   string   `json:"operational_state,omitempty" peers:"same,if_common" follows:"dmi.product.name" doc:"As the kernel says: up, down, unknown, dormant and so on."`
	Speed              uint64   `json:"speed,omitempty" peers:"same,if_common,if_present" follows:"networking.interfaces.*.operational_state" applies:"kind=physical and operational_state=up" doc:"Link speed in Mbit/s."`
	Duplex             string   `json:"duplex,omitempty" enum:"full,half" applies:"kind=physical and operational_state=up" doc:"Duplex mode."`
	Bindings           Bindings `json:"bindings,omitempty" fact:"identity" id:"address" doc:"IPv4 addresses in the kernel's order, those of aliases too."`
	Bindings6          Bindings `json:"bindings6,omitempty" fact:"identity" id:"address" doc:"IPv6 addresses in the kernel's order."`
	Kind               string   `json:"kind,omitempty" since:"2" doc:"physical, loopback, or the kernel's name for a virtual kind: bond, vlan, bridge, veth, tun, wireguard and so on."`
	Driver             string   `json:"driver,omitempty" since:"2" applies:"kind=physical" doc:"Kernel driver of its device."`
	Firmware           string   `json:"firmware,omitempty" kind:"version" peers:"same,physical,if_common,if_present" follows:"dmi.product.name" since:"2" applies:"kind=physical" doc:"Firmware of its device, as ethtool -i gives it."`
	PCI                string   `json:"pci,omitempty" since:"2" applies:"kind=physical" doc:"PCI address of its device."`
	Master             string   `json:"master,omitempty" since:"2" doc:"The bond, bridge or VRF that it belongs to."`
	PermanentMAC       string   `json:"permanent_mac,omitempty" fact:"identity" since:"2" applies:"kind=physical" doc:"Its own hardware address, which a bond replaces in mac."`
	DuplicateAddresses []string `json:"duplicate_addresses,omitempty" fact:"identity" kind:"address" since:"2" doc:"IPv6 addresses that it cannot use because another host has them. They are not in bindings6."`
	Bond               *Bond    `json:"bond,omitempty" since:"2" applies:"kind=bond" doc:"Only on a bond."`
	VLAN               *VLAN    `json:"vlan,omitempty" since:"2" applies:"kind=vlan" doc:"Only on a VLAN."`
}

// Bond is a group of links that act as one.
type Bond struct {
	Mode     string   `json:"mode,omitempty" peers:"same,if_common,if_present" doc:"Such as active-backup or 802.3ad."`
	Members  []string `json:"members,omitempty" noun:"bond members" peers:"count,if_common,if_present" doc:"Its interfaces, those that are down too."`
	Active   string   `json:"active,omitempty" fact:"volatile" doc:"The member that carries the traffic, in a mode that has one."`
	Excluded []string `json:"excluded,omitempty" doc:"Members that are up and yet cannot be used: the bond's monitor finds no peer, or LACP has left them out."`
}

// VLAN is a tagged link on another.
type VLAN struct {
	ID     *uint64 `json:"id,omitempty" doc:"The tag."`
	Parent string  `json:"parent,omitempty" doc:"The interface that carries it."`
}

// DNS is how names are resolved.
type DNS struct {
	Servers []string `json:"servers,omitempty" fact:"ordered" kind:"address" doc:"Name servers in order. Behind systemd-resolved's stub, those that it asks."`
	Search  []string `json:"search,omitempty" fact:"ordered" doc:"Search domains in order."`
	Lines   []string `json:"lines,omitempty" fact:"ordered,redundant" doc:"The lines of /etc/resolv.conf that are not comments."`
}

// PublicIPv4 stands for the Internet in a look-up of a route. It is the address that Ansible looks up.
func PublicIPv4() netip.Addr { return netip.MustParseAddr("8.8.8.8") }

// PublicIPv6 is the same for IPv6.
func PublicIPv6() netip.Addr { return netip.MustParseAddr("2404:6800:400a:800::1012") }

// Routes lists next hops.
type Routes []Route

// Route is one next hop to a network.
type Route struct {
	Destination string `json:"destination" doc:"The network, such as 10.0.0.0/8. A default route has 0.0.0.0/0 or ::/0."`
	Gateway     string `json:"gateway,omitempty" kind:"address" doc:"The next hop. A network that is attached has none."`
	Interface   string `json:"interface,omitempty" doc:"The way out."`
	Metric      uint32 `json:"metric" doc:"Of two routes to one network, the lower wins."`
	Type        string `json:"type,omitempty" enum:"blackhole,unreachable,prohibit,throw" doc:"Only on a route that leads nowhere."`
	Lifetime    string `json:"lifetime,omitempty" enum:"temporary" doc:"Only on what a routing daemon has learned, apart from a default route."`
}

func (Routes) transient(_ string, field func(string) string) bool {
	return field("lifetime") == Temporary
}

func (Routes) transientDoc() string { return "Routes that BGP, OSPF and the like have learned." }

// Bindings lists the addresses of one family.
type Bindings []Binding

// Binding is one address of an interface.
type Binding struct {
	Address      string `json:"address" kind:"address" doc:"The address."`
	PrefixLength int    `json:"prefix_length" doc:"Bits in its network prefix."`
	Lifetime     string `json:"lifetime,omitempty" enum:"temporary" doc:"Only on an IPv6 privacy address."`
	Broadcast    string `json:"broadcast,omitempty" kind:"address" since:"2" doc:"Its IPv4 broadcast address, if one is set."`
	Peer         string `json:"peer,omitempty" kind:"address" since:"2" doc:"The other end of a point-to-point link, which prefix_length then describes."`
	Label        string `json:"label,omitempty" since:"2" doc:"Only on the address of an alias, such as eth0:1."`
	Metric       uint32 `json:"metric,omitempty" since:"2" doc:"The metric of the route to its network, if the address sets one."`
}

// Temporary is the Lifetime of an address, a route or a mount that goes away by itself.
const Temporary = "temporary"

func (Bindings) transient(_ string, field func(string) string) bool {
	return field("lifetime") == Temporary
}

func (Bindings) transientDoc() string { return "IPv6 privacy addresses." }

func (Interfaces) transient(name string, _ func(string) string) bool {
	return IsTransientInterface(name)
}

// IsTransientInterface reports whether a container runtime, a pod network or a hypervisor gives this name.
func IsTransientInterface(name string) bool {
	switch name {
	case "docker0", "docker_gwbridge", "cni0", "kube-ipvs0", "kube-bridge", "nodelocaldns", "vxlan.calico", "nerdctl0":
		return true
	}
	if hasAnyPrefix(name, "veth", "cali", "cilium_", "flannel.", "cni-podman", "lxc_health", "ve-", "vb-", "fwbr", "fwpr", "fwln") {
		return true
	}
	// These prefixes also begin names that people choose, such as br-lan and tap0.
	if vm, port, found := strings.Cut(name, "i"); found && numbered(vm, "tap", 3) && numbered(port, "", 1) {
		return true // Proxmox
	}
	// A runtime's bridge changes its state, and often its address, with its first and last guest.
	return numbered(name, "virbr", 1) || numbered(name, "lxcbr", 1) || numbered(name, "lxdbr", 1) || numbered(name, "incusbr", 1) ||
		numbered(name, "qbr", 11) || numbered(name, "qvb", 11) || numbered(name, "qvo", 11) || numbered(name, "podman", 1) || numbered(name, "vnet", 1) || numbered(name, "macvtap", 1) ||
		numbered(name, "br-", 12) || numbered(name, "lxc", 8) || numbered(name, "tap", 8) ||
		numbered(name, "eni", 11) || numbered(name, "gke", 11) || numbered(name, "azv", 11)
}

func (Interfaces) transientDoc() string {
	return "Interfaces that container runtimes, pod networks and hypervisors make, such as veth*, cali*, docker0 and vnet*."
}

// numbered reports whether name is prefix and a generated id of at least digits hex digits.
func numbered(name, prefix string, digits int) bool {
	id, found := strings.CutPrefix(name, prefix)
	return found && len(id) >= digits && strings.Trim(id, "0123456789abcdef-") == ""
}
