package gather

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
)

const pciDevices = "/sys/bus/pci/devices/"

// suspended is the gap of what a device would have to wake up for.
const suspended = "the device is suspended, and was not woken"

// noAnswer is a link's width with all bits set, which is what the bus returns when nobody answers.
const noAnswer = 63

func collectPCI(_ context.Context, s *survey) (facts.PCI, error) {
	functions, err := s.pciFunctions()
	s.ok(err)
	devices := facts.PCI{}
	for _, f := range functions {
		dir := pciDevices + f.address
		kind := pciKind(s.host, f)
		if kind == "" || isVirtualFunction(s.host, dir) {
			continue
		}
		leave := s.enter(dir + "/")
		read := func(file string) string { return s.text(dir+"/"+file, f.address, file+"_id") }
		device := facts.PCIDevice{
			Kind: kind, Class: f.class, VendorID: read("vendor"), DeviceID: read("device"),
			SubsystemVendorID: read("subsystem_vendor"), SubsystemDeviceID: read("subsystem_device"),
			Driver:         s.linkName(dir+"/driver", f.address, "driver"),
			NUMANode:       s.number(dir+"/numa_node", f.address, "numa_node"),
			Errors:         s.pciErrors(dir, f.address, "errors"),
			UpstreamErrors: s.pciErrors(dir+"/..", f.address, "upstream_errors"),
		}
		device.Link, device.Unresponsive = s.pciLink(dir, f.address)
		devices[f.address] = device
		leave()
	}
	return devices, nil
}

type pciFunction struct{ address, class string }

// listPCIFunctions returns those that it could identify, also beside an error.
func listPCIFunctions(h *host.Host) (functions []pciFunction, failure error) {
	addresses, failure := h.List(pciDevices)
	for _, address := range addresses {
		if class, err := h.Value(pciDevices + address + "/class"); err == nil {
			functions = append(functions, pciFunction{address, class})
		} else if !absent(err) {
			failure = err
		}
	}
	return functions, failure
}

// pciKind is empty for bridges and the functions of a chipset.
func pciKind(h *host.Host, f pciFunction) string {
	if strings.HasPrefix(f.class, "0x0680") && h.First(pciDevices+f.address+"/vendor") == nvidiaVendor {
		return "nvswitch"
	}
	// Fibre Channel and the first InfiniBand adapters count as serial buses, and 0x0b40 is a coprocessor.
	return nameOf(f.class, "", [][2]string{
		{"0x01", "storage"}, {"0x0c04", "storage"}, {"0x02", "network"}, {"0x0c06", "network"},
		{"0x03", "display"}, {"0x12", "accelerator"}, {"0x0b40", "accelerator"},
	})
}

// isVirtualFunction is false in a guest, to which such a function is the whole device.
func isVirtualFunction(h *host.Host, device string) bool {
	_, err := h.Lstat(device + "/physfn")
	return err == nil
}

func isSuspended(h *host.Host, device string) bool {
	return strings.HasPrefix(h.First(device+"/power/runtime_status"), "suspend")
}

// pciLink reads files that the kernel answers from the device's configuration space.
func (s *survey) pciLink(dir, address string) (link facts.PCILink, unresponsive bool) {
	if !s.host.Exists(dir + "/current_link_width") {
		return link, false
	}
	if isSuspended(s.host, dir) {
		s.gap(suspended, address, "link")
		return link, false
	}
	width := func(file, key string) uint64 {
		if lanes := s.number(dir+file, address, "link", key); lanes != nil && *lanes <= noAnswer {
			return *lanes
		}
		return 0
	}
	if link.Width = width("/current_link_width", "width"); link.Width == noAnswer {
		return facts.PCILink{}, true
	}
	link.MaxWidth = width("/max_link_width", "max_width")
	if link.Width < link.MaxWidth {
		link.SlotWidth = width("/../max_link_width", "slot_width")
	}
	link.SpeedGTs = leadingNumber(s.text(dir+"/current_link_speed", address, "link", "speed_gts"))
	link.MaxSpeedGTs = leadingNumber(s.text(dir+"/max_link_speed", address, "link", "max_speed_gts"))
	return link, false
}

// leadingNumber reads "2.5 GT/s PCIe" or "400 Gb/sec (4X NDR)". It is 0 for "Unknown".
func leadingNumber(text string) float64 {
	word, _, _ := strings.Cut(text, " ")
	if n, err := strconv.ParseFloat(word, 64); err == nil && strings.Trim(word, "0123456789.") == "" {
		return n
	}
	return 0
}

// pciErrors reads the totals that end the kernel's counts. A device has all three files or none.
func (s *survey) pciErrors(dir string, keys ...string) (errors facts.PCIErrors) {
	total := func(severity string) *uint64 {
		counts, err := s.host.Text(dir + "/aer_dev_" + severity)
		s.ok(err, keys...)
		_, last, _ := strings.Cut(counts, "TOTAL_ERR_")
		_, count, _ := strings.Cut(strings.TrimSpace(last), " ")
		return parseNumber(count)
	}
	if errors.Fatal = total("fatal"); errors.Fatal != nil {
		errors.Nonfatal, errors.Correctable = total("nonfatal"), total("correctable")
	}
	return errors
}

// pciAddress finds the PCI function behind an entry of /sys/class. A virtio device lies one level below its function.
func pciAddress(h *host.Host, entry string) string {
	target, _ := h.Readlink(entry + "/device")
	device := path.Base(target)
	if strings.HasPrefix(device, "virtio") {
		target, _ = h.Readlink(entry)
		elements := strings.Split(target, "/")
		device = elements[max(0, slices.Index(elements, device)-1)]
	}
	if !isPCIAddress(device) {
		return ""
	}
	return device
}

func isPCIAddress(name string) bool {
	return strings.Count(name, ":") == 2 && strings.Trim(name, "0123456789abcdef:.") == ""
}
