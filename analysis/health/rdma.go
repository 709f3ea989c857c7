package health

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
)

// adapterID is the PCI address, since names such as mlx5_3 shift when an adapter goes.
func adapterID(name string, adapter facts.RDMADevice) string { return cmp.Or(adapter.PCI, name) }

// port is an RDMA port, and the same port in the earlier snapshot.
type port struct {
	facts.RDMAPort
	about  part
	key    string
	before facts.RDMAPort
}

func eachPort(judge func(*exam, port)) func(*exam) {
	return func(e *exam) {
		earlier := map[string]facts.RDMADevice{}
		for name, adapter := range e.before.rdma {
			earlier[adapterID(name, adapter)] = adapter
		}
		for name, adapter := range inOrder(e.rdma) {
			id := adapterID(name, adapter)
			for number, now := range inOrder(adapter.Ports) {
				p := port{RDMAPort: now, about: part{name + " port " + number, id}, key: id + "/" + number + now.LinkLayer}
				if before := earlier[id].Ports[number]; before.LinkLayer == now.LinkLayer {
					p.before = before
				}
				if earlier[id].NodeGUID != adapter.NodeGUID {
					p.before.Counters = facts.RDMACounters{}
				}
				judge(e, p)
			}
		}
	}
}

func isUp(p facts.RDMAPort) bool {
	return (p.State == "active" || p.State == "active_defer") && cmp.Or(p.PhysicalState, "link_up") == "link_up"
}

func judgeMissingAdapters(e *exam) {
	adapters := func(n *node) reading {
		var addresses []string
		for _, adapter := range n.rdma {
			// One without an address is software, such as Soft-RoCE.
			if adapter.PCI != "" {
				addresses = append(addresses, adapter.PCI)
			}
		}
		return n.listing(addresses)
	}
	if e.blind {
		return
	}
	count := measure{reading: adapters(e.node), before: adapters(e.before)}
	for address, card := range inOrder(e.pci) {
		if card.Kind == "network" && !strings.Contains(count.text, address) && !facts.PassesThrough(card.Driver) {
			if count.unused += " " + address; strings.HasPrefix(card.Class, infiniBandClass) {
				count.needed += " " + address
			}
		}
	}
	e.measure(count)
}

const infiniBandClass = "0x0207"

// compareAdapterCount takes no host for a smaller build while it has the cards. A driver that fails does so on many hosts alike.
func compareAdapterCount(v verdicts, m measure, usual norm) {
	if compareCount(v, m, usual, "RDMA adapter", "adapter") {
		return
	}
	for address := range strings.FieldsSeq(m.unused) {
		if strings.Contains(m.needed, address) || strings.Contains(usual.some.text, address) {
			v.warn(part{"adapter " + address, address}, "on the bus, with no RDMA device").Action = "load the driver; the kernel log says why it did not start"
		}
	}
}

func judgePortState(e *exam, p port) {
	if p.State == "" {
		return
	}
	state := p.State
	if p.PhysicalState != "" && p.PhysicalState != "link_up" {
		state += " (" + words(p.PhysicalState) + ")"
	}
	e.measure(measure{key: p.key, about: p.about, reading: reading{number: oneIf(isUp(p.RDMAPort)), text: state}, before: reading{number: oneIf(isUp(p.before))}})
}

func comparePortState(v verdicts, m measure, usual norm) {
	short, isShort := m.below(usual)
	switch {
	case m.text == "init" || m.text == "armed":
		v.add(criticalIf(short.sure), m.about, "has a link, and no subnet manager has set it up").Action = "check the subnet manager"
	case isShort && short.want == m.before:
		v.critical(m.about, "%s, where it was up", m.text)
	case isShort:
		v.add(criticalIf(short.sure), m.about, "%s, where %s it up", m.text, short.where)
	}
}

func judgePortRate(e *exam, p port) {
	// The rate of a port on a bond follows its members, which have a check of their own.
	if isUp(p.RDMAPort) && p.RateGbps > 0 && e.interfaces[p.Interface].Bond == nil {
		e.measure(measure{key: p.key, about: p.about, reading: reading{number: p.RateGbps}, before: reading{number: p.before.RateGbps * oneIf(isUp(p.before))}})
	}
}

func comparePortRate(v verdicts, m measure, usual norm) {
	if short, isShort := m.below(usual); isShort {
		v.add(criticalIf(short.sure), m.about, "%g Gb/s, where %s %g", m.number, short.where, short.want.number)
	}
}

func judgeFlaps(e *exam, p port) {
	const mostFlaps, day = 5, 24 * time.Hour
	if flaps := e.rise(p.Counters.LinkDowned, p.before.Counters.LinkDowned); flaps > 0 {
		// A reboot takes the link down too.
		often := e.sameBoot() && math.Round(e.per(day, flaps)) >= mostFlaps
		e.add(criticalIf(often), p.about, "the link went down %s", counted(flaps, "time"))
	}
}

func judgePortErrors(e *exam, p port) {
	now, before := p.Counters, p.before.Counters
	const stuck, clearIt = "%s is stuck at its highest value", "clear the counters with perfquery -R, and check the cable if they rise"
	switch errors := e.rise(now.SymbolError, before.SymbolError) + e.rise(now.PortRcvErrors, before.PortRcvErrors); {
	case errors > 0:
		e.warn(p.about, "%s", counted(errors, "new symbol or receive error"))
	case orZero(now.LinkDowned) == math.MaxUint8:
		e.warn(p.about, stuck, "link_downed").Action = clearIt
	case orZero(now.SymbolError) == math.MaxUint16:
		e.warn(p.about, stuck, "symbol_error").Action = clearIt
	case orZero(now.PortRcvErrors) == math.MaxUint16:
		e.warn(p.about, stuck, "port_rcv_errors").Action = clearIt
	}
}

func judgeAdapterFirmware(e *exam) {
	for name, adapter := range inOrder(e.rdma) {
		if adapter.Firmware != "" && adapter.BoardID != "" {
			e.measure(measure{key: adapter.BoardID, about: part{name, adapterID(name, adapter)}, reading: reading{text: adapter.Firmware}})
		}
	}
}
