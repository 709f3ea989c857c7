package ansiblefacts

import (
	"cmp"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
)

// addNetwork adds what is about the whole host, and returns the facts that are named after interfaces and aliases.
func (h *Host) addNetwork(f Facts) map[string]Facts {
	h.addResolver(f)
	links, described := h.Networking.Interfaces, map[string]Facts{}
	members := map[string][]string{}
	names := slices.Sorted(maps.Keys(links))
	for _, name := range names {
		members[links[name].Master] = append(members[links[name].Master], name)
	}
	ipv4, ipv6, allIPv4, allIPv6 := []string{}, []string{}, true, true
	for _, name := range names {
		link := links[name]
		described[name] = h.describeLink(name, link)
		if link.Kind == "bridge" {
			described[name]["interfaces"] = append([]string{}, members[name]...)
		}
		allIPv4 = allIPv4 && h.knows("networking", "interfaces", name, "bindings")
		addIPv4(described, name, link.Bindings)
		for _, b := range link.Bindings {
			if !strings.HasPrefix(b.Address, "127.") {
				ipv4 = append(ipv4, b.Address)
			}
		}
		if !h.knowsIPv6(name) {
			allIPv6 = false
			continue
		}
		// Privacy addresses come last.
		bindings := slices.SortedStableFunc(slices.Values(link.Bindings6), func(a, b facts.Binding) int { return strings.Compare(a.Lifetime, b.Lifetime) })
		for _, b := range bindings {
			appendTo(described[name], "ipv6", describeIPv6(b))
			if b.Address != "::1" {
				ipv6 = append(ipv6, b.Address)
			}
		}
	}
	f["interfaces"] = slices.Sorted(maps.Keys(described))
	if allIPv4 {
		f["all_ipv4_addresses"] = ipv4
	}
	if allIPv6 {
		f["all_ipv6_addresses"] = ipv6
	}
	h.addDefaults(f)
	return described
}

// knowsIPv6 is false beside an address that another host has: Ansible lists it, and the snapshot lacks its prefix.
func (h *Host) knowsIPv6(name string) bool {
	return h.knows("networking", "interfaces", name, "bindings6") && h.Networking.Interfaces[name].DuplicateAddresses == nil
}

func appendTo(f Facts, name string, entry Facts) {
	list, _ := f[name].([]Facts)
	f[name] = append(list, entry)
}

func (h *Host) describeLink(name string, link facts.Interface) Facts {
	f := Facts{"device": name}
	f.set("macaddress", link.MAC)
	f.set("type", linkType(link))
	if link.MTU > 0 {
		f["mtu"] = link.MTU
	}
	if link.OperationalState != "" {
		f["active"] = link.OperationalState != "down"
	}
	if link.Speed > 0 && link.Bond == nil { // Ansible misses that of a bond with a primary member.
		f["speed"] = link.Speed
	}
	if link.Bond != nil {
		f["slaves"] = append([]string{}, link.Bond.Members...)
		f.set("mode", link.Bond.Mode)
	}
	if h.Networking.Interfaces[link.Master].Bond != nil {
		f.set("perm_macaddress", link.PermanentMAC)
	}
	return f
}

func linkType(link facts.Interface) string {
	switch octets := strings.Count(link.MAC, ":") + 1; {
	case link.Kind == "loopback" || link.Kind == "bridge" || link.Kind == "ppp":
		return link.Kind
	case link.Kind == "bond":
		return "bonding"
	case octets == 6:
		return "ether"
	case octets == 20:
		return "infiniband"
	case link.Kind == "tun" || link.Kind == "wireguard":
		return "tunnel"
	}
	return ""
}

// addIPv4 files an address under its alias, if it has one. One in the network of an earlier one is secondary.
func addIPv4(described map[string]Facts, name string, bindings facts.Bindings) {
	var primaries, secondaries facts.Bindings
	seen := map[netip.Prefix]bool{}
	for _, b := range bindings {
		address, _ := netip.ParseAddr(cmp.Or(b.Peer, b.Address))
		if network, _ := address.Prefix(b.PrefixLength); seen[network] {
			secondaries = append(secondaries, b)
		} else {
			primaries, seen[network] = append(primaries, b), true
		}
	}
	for i, b := range slices.Concat(primaries, secondaries) {
		owner, secondary := described[name], i >= len(primaries)
		if b.Label != "" {
			if secondary {
				appendTo(owner, "ipv4_secondaries", describeIPv4(b))
			}
			owner = Facts{}
			described[strings.ReplaceAll(b.Label, ":", "_")] = owner
		}
		if secondary || owner["ipv4"] != nil {
			appendTo(owner, "ipv4_secondaries", describeIPv4(b))
		} else {
			owner["ipv4"] = describeIPv4(b)
		}
	}
}

// describeIPv4 has the flaws of Ansible's reading of ip's output: a peer hides the prefix, and a peer or a metric the broadcast address.
func describeIPv4(b facts.Binding) Facts {
	if b.Peer != "" {
		b.PrefixLength = 32
	}
	if b.Peer != "" || b.Metric != 0 {
		b.Broadcast = ""
	}
	address, _ := netip.ParseAddr(b.Address)
	network, _ := address.Prefix(b.PrefixLength)
	return Facts{
		"address": b.Address, "broadcast": b.Broadcast, "prefix": strconv.Itoa(b.PrefixLength),
		"netmask": net.IP(net.CIDRMask(b.PrefixLength, 32)).String(), "network": network.Addr().String(),
	}
}

var siteLocal = netip.MustParsePrefix("fec0::/10")

func describeIPv6(b facts.Binding) Facts {
	scope := "global"
	switch address, _ := netip.ParseAddr(b.Address); {
	case address.IsLoopback():
		scope = "host"
	case address.IsLinkLocalUnicast():
		scope = "link"
	case siteLocal.Contains(address):
		scope = "site"
	}
	return Facts{"address": b.Address, "prefix": strconv.Itoa(b.PrefixLength), "scope": scope}
}

func (h *Host) addDefaults(f Facts) {
	n := h.Networking
	if route, known := h.routeTo(facts.PublicIPv4(), "ip", n.PolicyRouted); known && route == nil {
		f["default_ipv4"] = Facts{}
	} else if known && route.Interface == n.Primary && route.Gateway == n.Gateway {
		bindings := n.Interfaces[route.Interface].Bindings
		if i := slices.IndexFunc(bindings, func(b facts.Binding) bool { return b.Address == n.IP }); i >= 0 {
			described := h.withRoute(describeIPv4(bindings[i]), route)
			described["alias"] = cmp.Or(bindings[i].Label, route.Interface)
			f["default_ipv4"] = described
		}
	}
	if route, known := h.routeTo(facts.PublicIPv6(), "ip6", n.PolicyRouted6); known && route == nil {
		f["default_ipv6"] = Facts{}
	} else if known && route.Gateway == n.Gateway6 && h.knowsIPv6(route.Interface) {
		// Among several addresses the kernel chooses by rules that no fact holds.
		global := slices.DeleteFunc(slices.Clone(n.Interfaces[route.Interface].Bindings6), func(b facts.Binding) bool { return describeIPv6(b)["scope"] != "global" })
		if len(global) == 1 && global[0].Address == n.IP6 {
			f["default_ipv6"] = h.withRoute(describeIPv6(global[0]), route)
		}
	}
}

// routeTo returns the default route, or nil if there is none. It is not known where a narrower route, an equal one or another table's could be taken.
func (h *Host) routeTo(public netip.Addr, source string, policyRouted bool) (best *facts.Route, known bool) {
	tied := false
	for _, route := range h.Networking.Routes {
		switch network, _ := netip.ParsePrefix(route.Destination); {
		case !network.Contains(public):
		case network.Bits() > 0:
			return nil, false
		case best == nil || route.Metric < best.Metric:
			best, tied = &route, false
		case route.Metric == best.Metric:
			tied = true
		}
	}
	if best != nil && best.Type != "" {
		best = nil
	}
	return best, !tied && !policyRouted && h.knows("networking", source) && (h.Networking.Routes != nil || h.knows("networking", "routes"))
}

func (h *Host) withRoute(address Facts, route *facts.Route) Facts {
	link := h.Networking.Interfaces[route.Interface]
	address["interface"], address["mtu"] = route.Interface, link.MTU
	address.set("gateway", route.Gateway)
	address.set("macaddress", link.MAC)
	address.set("type", linkType(link))
	return address
}

// addResolver gives /etc/resolv.conf as it is written, with a local stub and not the servers behind that.
func (h *Host) addResolver(f Facts) {
	lines := h.Networking.DNS.Lines
	if !h.knows("networking", "dns", "lines") || len(lines) > 0 && unlessRedacted(strings.Join(lines, "")) == "" {
		return
	}
	dns, servers := Facts{}, []string{}
	for _, line := range lines {
		switch words := strings.Fields(line); {
		case len(words) == 0:
		case words[0] == "nameserver":
			servers = append(servers, words[1:]...)
			dns["nameservers"] = servers
		case words[0] == "domain" && len(words) > 1:
			dns["domain"] = words[1]
		case words[0] == "search" || words[0] == "sortlist":
			dns[words[0]] = words[1:]
		case words[0] == "options":
			options := Facts{}
			for _, option := range words[1:] {
				name, value, _ := strings.Cut(option, ":")
				options[name] = true
				options.set(name, value)
			}
			dns["options"] = options
		}
	}
	f["dns"] = dns
}
