// Package host is everything that a collector may learn of a machine, as one value.
// Live is the machine that the program runs on; Rooted and FromFS are machines
// known only by their files, and go through the same collectors on any system.
package host

import (
	"context"
	"net"
	"net/netip"

	"github.com/rivet-fleet/rivet-fleet/probe/child"
)

// Host is one machine. A nil field is something that this machine does not offer.
type Host struct {
	Files
	Options
	Uname Uname
	// User is who the collection runs as.
	User *User

	Statfs func(path string) (Space, error)
	Run    func(ctx context.Context, c child.Command) ([]byte, error)
	// HypervisorSignature is what a hypervisor answers to CPUID. It is empty on bare metal, and off x86.
	HypervisorSignature func() string
	// Links lists the interfaces of this process's network namespace; sysfs may show another's.
	Links func() ([]Link, error)
	// Addresses lists those of all interfaces, in the kernel's order.
	Addresses func() ([]Address, error)
	// Routes lists the next hops of one family's main table. It stops soon after it has more than limit.
	Routes func(ipv6 bool, limit int) ([]Route, error)
	// PolicyRouted reports whether a rule makes the kernel take the route to an address from another table.
	PolicyRouted func(to netip.Addr) bool
	// Firmware asks the driver of an interface, which wakes a suspended device.
	Firmware func(link string) (string, error)
	// ClockSynchronized reports whether a time service keeps the kernel's clock.
	ClockSynchronized func() (bool, error)
	// TCPListeners lists those of one family. The kernel loads the module tcp_diag to answer, if it needs to.
	TCPListeners func(ipv6 bool) ([]Socket, error)
	// Dial connects from the machine itself. Collectors use MetadataDialer.
	Dial DialFunc
}

// Options is what the probe's delivery knows.
type Options struct {
	// NVMLHelper is the path of the program that reads NVIDIA's library, if it is on the host.
	NVMLHelper string
	// ScratchDir is a private directory in which files can be written and run.
	ScratchDir string
}

// Uname is what the kernel says of itself. What is not known is empty.
type Uname struct {
	Name, Release, Version, Machine, Hostname string
}

// User holds effective ids.
type User struct {
	UID, GID uint32
}

// Space is a statfs answer. The counts of blocks are in units of FragmentSize.
type Space struct {
	BlockSize, FragmentSize uint64
	Blocks, Free, Available uint64
	Inodes, FreeInodes      uint64
}

// Link is one network interface. MAC and State are written as in sysfs.
type Link struct {
	Index            int
	Name, MAC, State string
	MTU              uint64
	PermanentMAC     string
	Loopback         bool
	// Kind is the kernel's name for a virtual link.
	Kind string
	// Master, Parent and a bond's ActiveMember are indexes, or 0.
	Master, Parent, ActiveMember int
	VLANID                       *uint64
	BondMode                     string
	// Backup marks a member that its bond holds in reserve, and MonitorDown one on which it finds no link.
	Backup, MonitorDown bool
}

// Address is one address of the interface with this Index.
type Address struct {
	Index  int
	Prefix netip.Prefix
	// Temporary marks an IPv6 privacy address, and Duplicate one that another host has already.
	Temporary, Duplicate, Deprecated bool
	// Peer is the other end of a point-to-point link, and Label the name of the link or of an alias.
	Broadcast, Peer netip.Addr
	Label           string
	Metric          uint32
}

// Route is one next hop, through the interface with this Index.
type Route struct {
	Index       int
	Metric      uint32
	Destination netip.Prefix
	// Source is the address that the route prefers, if any.
	Gateway, Source netip.Addr
	// Type is empty for a route that leads somewhere.
	Type string
	// Unusable marks a hop that carries no ordinary traffic, and Learned one that a routing daemon has added.
	Unusable, Learned bool
}

// Socket is a socket that is bound to Address.
type Socket struct {
	Address netip.AddrPort
	UID     uint32
	Inode   uint64
}

// DialFunc opens a connection, as net.Dialer.DialContext does.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// MetadataDialer returns the way to the instance metadata service, or nil when there is none.
// This machine's service would describe the wrong machine to a host known only by its files,
// so such a host has none unless the user gave a URL.
func (h *Host) MetadataDialer(url string) DialFunc {
	if h.Dial == nil && url != "" {
		return new(net.Dialer).DialContext
	}
	return h.Dial
}
