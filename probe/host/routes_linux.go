package host

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	// routeNexthopID is RTA_NH_ID, by which a route names a nexthop object.
	routeNexthopID = 30
	sizeofNhmsg    = 8
)

func routes(ipv6 bool, limit int) ([]Route, error) {
	header := make([]byte, unix.SizeofRtMsg)
	header[0], header[4] = unix.AF_INET, unix.RT_TABLE_MAIN
	if ipv6 {
		header[0] = unix.AF_INET6
	}
	var objectsErr error
	objects := sync.OnceValue(func() (byID map[uint32]nexthop) {
		byID, objectsErr = nexthops()
		return byID
	})
	found, err := dump(unix.NETLINK_ROUTE, unix.RTM_GETROUTE, header, func(found []Route, message []byte) ([]Route, bool) {
		// A kernel without IPv6 answers with the routes of all its families.
		if len(message) == 0 || message[0] != header[0] {
			return found, false
		}
		found = append(found, parseRoute(message, objects)...)
		return found, len(found) <= limit
	})
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EOPNOTSUPP) { // the table, or the family, does not exist
		err = nil
	}
	return found, errors.Join(err, objectsErr)
}

// policyRouted asks what ip route get asks. No packet is sent.
func policyRouted(to netip.Addr) bool {
	body := make([]byte, unix.SizeofRtMsg)
	if body[0], body[1] = unix.AF_INET6, byte(to.BitLen()); to.Is4() {
		body[0] = unix.AF_INET
		binary.NativeEndian.PutUint32(body[8:], unix.RTM_F_LOOKUP_TABLE)
	}
	body = binary.NativeEndian.AppendUint16(body, uint16(unix.SizeofRtAttr+to.BitLen()/8))
	body = append(binary.NativeEndian.AppendUint16(body, unix.RTA_DST), to.AsSlice()...)
	// An error says that there is no route.
	other, _ := ask(unix.NETLINK_ROUTE, unix.RTM_GETROUTE, 0, body, func(_ []bool, message []byte) ([]bool, bool) {
		return []bool{len(message) >= unix.SizeofRtMsg && message[4] != unix.RT_TABLE_MAIN}, false
	})
	return slices.Contains(other, true)
}

// parseRoute reads a struct rtmsg and its attributes, and returns a Route for each next hop.
func parseRoute(message []byte, objects func() map[uint32]nexthop) (hops []Route) {
	if len(message) < unix.SizeofRtMsg || message[4] != unix.RT_TABLE_MAIN {
		return nil
	}
	bits, fromBits, service, protocol, kind, flags := message[1], message[2], message[3], message[5], message[7], number(message[8:12])
	types := map[byte]string{unix.RTN_UNICAST: "", unix.RTN_BLACKHOLE: "blackhole", unix.RTN_UNREACHABLE: "unreachable", unix.RTN_PROHIBIT: "prohibit", unix.RTN_THROW: "throw"}
	typeName, known := types[kind]
	if !known || flags&unix.RTM_F_CLONED != 0 {
		return nil
	}
	network := netip.IPv4Unspecified()
	if message[0] == unix.AF_INET6 {
		network = netip.IPv6Unspecified()
	}
	data := message[unix.SizeofRtMsg:]
	if destination, ok := netip.AddrFromSlice(attribute(data, unix.RTA_DST)); ok {
		network = destination
	}
	route := Route{
		Destination: netip.PrefixFrom(network, int(bits)), Metric: number(attribute(data, unix.RTA_PRIORITY)), Type: typeName,
		// A route for one type of service, or for some sources, carries no ordinary traffic.
		Unusable: service != 0 || fromBits != 0,
		Learned: slices.Contains([]byte{
			unix.RTPROT_ZEBRA, unix.RTPROT_BIRD, unix.RTPROT_BABEL, unix.RTPROT_BGP, unix.RTPROT_ISIS, unix.RTPROT_OSPF, unix.RTPROT_RIP, unix.RTPROT_EIGRP,
		}, protocol),
	}
	route.Source, _ = netip.AddrFromSlice(attribute(data, unix.RTA_PREFSRC))
	add := func(index uint32, gateway netip.Addr, flags uint32) {
		hop := route
		hop.Index, hop.Gateway, hop.Unusable = int(index), gateway, route.Unusable || flags&(unix.RTNH_F_DEAD|unix.RTNH_F_LINKDOWN) != 0
		hops = append(hops, hop)
	}

	for hop := range records(attribute(data, unix.RTA_MULTIPATH), unix.SizeofRtNexthop) {
		add(number(hop[4:8]), gateway(hop[unix.SizeofRtNexthop:]), uint32(hop[2]))
	}
	switch index, id := number(attribute(data, unix.RTA_OIF)), number(attribute(data, routeNexthopID)); {
	case hops != nil:
	case typeName != "":
		hops = []Route{route}
	case index == 0 && id != 0: // with nexthop_compat_mode off, the route says no more than the id
		for _, member := range append([]uint32{id}, objects()[id].group...) {
			if object := objects()[member]; object.index != 0 {
				add(object.index, object.gateway, object.flags)
			}
		}
	default:
		add(index, gateway(data), flags)
	}
	return hops
}

// gateway also reads the IPv6 next hop of an IPv4 route, which comes after two bytes for its family.
func gateway(data []byte) netip.Addr {
	address := attribute(data, unix.RTA_GATEWAY)
	if via := attribute(data, unix.RTA_VIA); len(via) > 2 {
		address = via[2:]
	}
	ip, _ := netip.AddrFromSlice(address)
	return ip
}

// nexthop is a nexthop object: one hop, or a group of others.
type nexthop struct {
	id, index, flags uint32
	gateway          netip.Addr
	group            []uint32
}

func nexthops() (map[uint32]nexthop, error) {
	all, err := dump(unix.NETLINK_ROUTE, unix.RTM_GETNEXTHOP, make([]byte, sizeofNhmsg), each(parseNexthop))
	byID := make(map[uint32]nexthop, len(all))
	for _, object := range all {
		byID[object.id] = object
	}
	return byID, err
}

// parseNexthop reads a struct nhmsg and its attributes.
func parseNexthop(message []byte) (nexthop, bool) {
	if len(message) < sizeofNhmsg {
		return nexthop{}, false
	}
	data := message[sizeofNhmsg:]
	object := nexthop{id: number(attribute(data, unix.NHA_ID)), index: number(attribute(data, unix.NHA_OIF)), flags: number(message[4:8])}
	object.gateway, _ = netip.AddrFromSlice(attribute(data, unix.NHA_GATEWAY))
	for member := range slices.Chunk(attribute(data, unix.NHA_GROUP), 8) {
		object.group = append(object.group, number(member[:min(4, len(member))]))
	}
	return object, true
}
