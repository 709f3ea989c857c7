package gather

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
	"github.com/rivet-fleet/rivet-fleet/probe/reason"
	"github.com/rivet-fleet/rivet-fleet/probe/redact"
)

func collectNetworking(_ context.Context, s *survey) (facts.Networking, error) {
	networking := splitHostname(asText(s.host.Uname.Hostname))
	links, err := s.links()
	s.ok(err, "interfaces")
	n := network{links: links, names: make(map[int]string, len(links))}
	for _, link := range links {
		if link.Index != 0 {
			n.names[link.Index] = asText(link.Name)
		}
	}
	if len(links) > 0 {
		n.addresses = s.addressesByIndex()
	}
	networking.Interfaces = make(facts.Interfaces, len(links))
	for _, link := range links {
		networking.Interfaces[asText(link.Name)] = s.networkInterface(n, link)
	}
	s.addRoutes(&networking, n)
	networking.DNS, networking.CanonicalName = s.dns(), s.canonicalName()
	return networking, nil
}

// network is the links of a host, and their names and addresses by index.
type network struct {
	links     []host.Link
	names     map[int]string
	addresses map[int][]host.Address
}

func splitHostname(name string) facts.Networking {
	if name = strings.TrimSuffix(name, "."); name == "(none)" {
		return facts.Networking{}
	}
	short, domain, _ := strings.Cut(name, ".")
	if _, err := netip.ParseAddr(name); err == nil || domain == "" {
		return facts.Networking{Hostname: name}
	}
	return facts.Networking{Hostname: short, Domain: domain, FQDN: name}
}

// addressesByIndex goes by index, so that the address of an alias such as eth0:1 is its link's. It is nil if they are not known.
func (s *survey) addressesByIndex() map[int][]host.Address {
	why := filesOnly
	if s.host.Addresses != nil {
		addresses, err := s.host.Addresses()
		if err == nil {
			byIndex := map[int][]host.Address{}
			for _, address := range addresses {
				byIndex[address.Index] = append(byIndex[address.Index], address)
			}
			return byIndex
		}
		why = reason.Of(err)
	}
	s.gapEach(why, []string{"interfaces", every}, "bindings", "bindings6")
	s.gapEach(why, nil, "ip", "ip6")
	return nil
}

func (s *survey) dns() facts.DNS {
	text, err := s.host.Text("/etc/resolv.conf")
	s.ok(err, "dns")
	dns := parseResolvConf(text)
	isStub := func(server string) bool { return server == "127.0.0.53" || server == "127.0.0.54" }
	if stub := slices.IndexFunc(dns.Servers, isStub); stub >= 0 {
		if text, err := s.host.Text("/run/systemd/resolve/resolv.conf"); err == nil {
			dns.Servers = distinctInOrder(slices.DeleteFunc(slices.Insert(dns.Servers, stub, parseResolvConf(text).Servers...), isStub))
		} else if !absent(err) {
			s.ok(err, "dns", "servers")
			dns.Servers = nil
		}
	}
	return dns
}

// parseResolvConf takes the last of the search and domain lines, as the resolver does.
func parseResolvConf(text string) (dns facts.DNS) {
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		if setting := strings.TrimSpace(line); setting != "" && setting[0] != '#' && setting[0] != ';' {
			dns.Lines = append(dns.Lines, asText(redact.Text(setting)))
		}
		if comment := strings.IndexAny(line, "#;"); comment >= 0 {
			line = line[:comment]
		}
		switch words := strings.Fields(asText(line)); {
		case len(words) < 2:
		case words[0] == "nameserver":
			if _, err := netip.ParseAddr(words[1]); err == nil {
				dns.Servers = append(dns.Servers, words[1])
			}
		case words[0] == "domain":
			words = words[:2]
			fallthrough
		case words[0] == "search":
			dns.Search = slices.DeleteFunc(words[1:], func(domain string) bool { return domain == "." })
		}
	}
	return dns
}

func distinctInOrder(items []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item string) (again bool) {
		again, seen[item] = seen[item], true
		return again
	})
}
