package gather

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
)

const (
	maxRoutes     = 1000
	tooManyRoutes = "more than 1,000 routes"
	// maxRoutesRead leaves room for the routes of containers, and ends the reading of a full BGP table.
	maxRoutesRead = 10 * maxRoutes
)

// route is a next hop whose interface has been named.
type route struct {
	host.Route
	link string
}

func (s *survey) addRoutes(networking *facts.Networking, n network) {
	ipv4, ipv6 := s.routeTables(n)
	if best, found := defaultRoute(ipv4); found {
		networking.Primary, networking.Gateway, networking.IP = best.link, addressText(best.Gateway), n.source(best)
	}
	// The kernel lists the IPv4 default routes first, and those of IPv6 last.
	if best, found := defaultRoute(ipv6); len(ipv6) > maxRoutesRead {
		s.gapEach(tooManyRoutes, nil, "gateway6", "ip6")
	} else if found {
		networking.Gateway6, networking.IP6 = addressText(best.Gateway), n.source(best)
	}
	if routed := s.host.PolicyRouted; routed != nil {
		networking.PolicyRouted, networking.PolicyRouted6 = routed(facts.PublicIPv4()), routed(facts.PublicIPv6())
	}

	// Calico sends the traffic of other nodes' pods through tunl0.
	kept := slices.DeleteFunc(slices.Concat(ipv4, ipv6), func(r route) bool {
		return facts.IsTransientInterface(r.link) || r.link == "tunl0" && r.Learned || r.Destination == netip.MustParsePrefix("fe80::/64")
	})
	if len(kept) > maxRoutes || max(len(ipv4), len(ipv6)) > maxRoutesRead {
		s.gap(tooManyRoutes, "routes")
		return
	}
	slices.SortFunc(kept, func(a, b route) int {
		return cmp.Or(a.Destination.Compare(b.Destination), cmp.Compare(a.Metric, b.Metric), strings.Compare(a.link, b.link), a.Gateway.Compare(b.Gateway))
	})
	for _, r := range kept {
		described := facts.Route{Destination: r.Destination.String(), Gateway: addressText(r.Gateway), Interface: r.link, Metric: r.Metric, Type: r.Type}
		if r.Learned && r.Destination.Bits() > 0 {
			described.Lifetime = facts.Temporary
		}
		networking.Routes = append(networking.Routes, described)
	}
	networking.Routes = slices.Compact(networking.Routes)
}

func addressText(address netip.Addr) string {
	if !address.IsValid() || address.IsUnspecified() {
		return ""
	}
	return address.String()
}

// routeTables asks the kernel, or else reads /proc, whose IPv6 file does not tell the main table from others.
func (s *survey) routeTables(n network) (ipv4, ipv6 []route) {
	if s.host.Routes != nil {
		named := func(hops []host.Route, err error) ([]route, error) {
			routes := make([]route, len(hops))
			for i, hop := range hops {
				routes[i] = route{hop, n.names[hop.Index]}
			}
			return routes, err
		}
		if ipv4, err := named(s.host.Routes(false, maxRoutesRead)); err == nil {
			ipv6, err := named(s.host.Routes(true, maxRoutesRead))
			s.okEach(err, nil, "routes", "gateway6", "ip6")
			return ipv4, ipv6
		}
	}
	table, err := s.host.Text("/proc/net/route")
	s.okEach(err, nil, "primary", "routes", "gateway", "ip")
	if s.host.Exists("/proc/net/ipv6_route") {
		s.gapEach(filesOnly, nil, "routes", "gateway6", "ip6")
	}
	links := make(map[string]host.Link, len(n.links))
	for _, link := range n.links {
		links[asText(link.Name)] = link
	}
	ipv4 = parseRouteTable(table, s.host.Uname.Machine == "s390x")
	for i, r := range ipv4 {
		ipv4[i].Index, ipv4[i].Unusable = links[r.link].Index, strings.HasSuffix(links[r.link].State, "down")
	}
	return ipv4, nil
}

// defaultRoute is the first live next hop among the default routes with the lowest metric.
func defaultRoute(routes []route) (best route, found bool) {
	for _, r := range routes {
		if r.Destination.Bits() == 0 && r.Type == "" && !r.Unusable && (!found || r.Metric < best.Metric) {
			best, found = r, true
		}
	}
	return best, found
}

// source is the address that a route asks for, or else the best that its interface has of the route's family.
func (n network) source(r route) string {
	if r.Source.IsValid() {
		return r.Source.String()
	}
	var best netip.Addr
	bestRank := -1
	for _, a := range n.addresses[r.Index] {
		ip := a.Prefix.Addr()
		if ip.Is4() != r.Destination.Addr().Is4() || a.Temporary || a.Duplicate || !ip.IsGlobalUnicast() {
			continue
		}
		rank := 0
		if !a.Deprecated {
			rank += 4
		}
		if a.Prefix.Contains(r.Gateway) {
			rank += 2
		}
		if ip.Is4() || !ip.IsPrivate() {
			rank++
		}
		if rank > bestRank {
			best, bestRank = ip, rank
		}
	}
	return addressText(best)
}

// parseRouteTable reads /proc/net/route, in which a blackhole is up and has the interface *.
func parseRouteTable(text string, bigEndian bool) (routes []route) {
	const up, reject = 0x1, 0x200
	address := func(digits string) netip.Addr {
		n, _ := strconv.ParseUint(digits, 16, 32)
		var bytes [4]byte
		if binary.LittleEndian.PutUint32(bytes[:], uint32(n)); bigEndian {
			slices.Reverse(bytes[:])
		}
		return netip.AddrFrom4(bytes)
	}
	for line := range strings.Lines(text) {
		fields := strings.Fields(line) // interface, destination, gateway, flags, references, uses, metric, mask
		if len(fields) < 8 || len(routes) > maxRoutesRead {
			continue
		}
		flags, _ := strconv.ParseUint(fields[3], 16, 32)
		mask, _ := strconv.ParseUint(fields[7], 16, 32)
		// Older kernels print the metric as signed.
		metric, err := strconv.ParseInt(fields[6], 10, 64)
		if err != nil || flags&up == 0 {
			continue
		}
		r := route{host.Route{
			Destination: netip.PrefixFrom(address(fields[1]), bits.OnesCount64(mask)), Gateway: address(fields[2]), Metric: uint32(metric),
		}, asText(fields[0])}
		if flags&reject != 0 {
			r.link, r.Type = "", "unreachable"
		} else if r.link == "*" {
			r.link, r.Type = "", "blackhole"
		}
		routes = append(routes, r)
	}
	return routes
}
