package facts

import "strings"

// PCI holds PCI functions by address.
type PCI map[string]PCIDevice

// PCIDevice is one PCI function.
type PCIDevice struct {
	Kind              string    `json:"kind" enum:"storage,network,display,accelerator,nvswitch" doc:"What its class makes it."`
	Class             string    `json:"class" doc:"PCI class as sysfs writes it, such as 0x020000."`
	VendorID          string    `json:"vendor_id,omitempty" doc:"PCI vendor id, such as 0x15b3."`
	DeviceID          string    `json:"device_id,omitempty" doc:"PCI device id."`
	SubsystemVendorID string    `json:"subsystem_vendor_id,omitempty" doc:"Id of the board's maker."`
	SubsystemDeviceID string    `json:"subsystem_device_id,omitempty" doc:"That maker's id for the board."`
	Driver            string    `json:"driver,omitempty" doc:"The kernel driver bound to it."`
	NUMANode          *uint64   `json:"numa_node,omitempty" doc:"Its key in numa.nodes, where the firmware gives one."`
	Unresponsive      bool      `json:"unresponsive,omitempty" doc:"Only on a device that has stopped answering on the bus."`
	Link              PCILink   `json:"link,omitzero" doc:"Its PCI Express link. That of a suspended device is a gap, since reading would wake it."`
	Errors            PCIErrors `json:"errors,omitzero" doc:"Errors that it has reported since boot, where the kernel handles them (AER)."`
	UpstreamErrors    PCIErrors `json:"upstream_errors,omitzero" doc:"The same for the port at the other end of its link."`
}

// PassesThrough reports whether a PCI driver keeps its device for a virtual machine.
func PassesThrough(driver string) bool {
	return strings.Contains(driver, "vfio") || driver == "pci-stub" || driver == "pciback"
}

// PCILink is a PCI Express link.
type PCILink struct {
	Width       uint64  `json:"width,omitempty" peers:"same,if_common,if_present" doc:"Lanes in use. Volatile on a display or accelerator, which may lower it when idle."`
	MaxWidth    uint64  `json:"max_width,omitempty" doc:"Lanes that the device has."`
	SlotWidth   uint64  `json:"slot_width,omitempty" doc:"Lanes that the port above has. Only where width is below max_width, and volatile with it."`
	SpeedGTs    float64 `json:"speed_gts,omitempty" peers:"same,if_common,if_present" doc:"Speed in GT/s. Volatile on a display or accelerator, which lowers it when idle."`
	MaxSpeedGTs float64 `json:"max_speed_gts,omitempty" doc:"Highest speed of the device."`
}

// PCIErrors counts errors by severity.
type PCIErrors struct {
	Fatal       *uint64 `json:"fatal,omitempty" kind:"counter" doc:"Errors that made the link unreliable."`
	Nonfatal    *uint64 `json:"nonfatal,omitempty" kind:"counter" doc:"Errors that lost a transaction."`
	Correctable *uint64 `json:"correctable,omitempty" fact:"volatile" kind:"counter" doc:"Errors that the hardware repaired. A sound link has a few."`
}

func (PCI) volatileIf() (string, func(func(string) string) bool) {
	return "link.width,link.slot_width,link.speed_gts", func(field func(string) string) bool {
		return field("kind") == "display" || field("kind") == "accelerator"
	}
}

// RDMADevice is one InfiniBand, RoCE or iWARP adapter.
type RDMADevice struct {
	Firmware string              `json:"firmware,omitempty" kind:"version" peers:"distinct" follows:"rdma.*.board_id" doc:"Firmware version."`
	BoardID  string              `json:"board_id,omitempty" peers:"distinct" doc:"The maker's id for the model of board, such as MT_0000000838."`
	NodeGUID string              `json:"node_guid,omitempty" fact:"identity" doc:"What the fabric knows the adapter by."`
	PCI      string              `json:"pci,omitempty" doc:"Its PCI address, which stays when the names shift."`
	Ports    map[string]RDMAPort `json:"ports,omitempty" key:"number" doc:"Ports by number, from 1."`
}

// RDMAPort is one port of an RDMADevice.
type RDMAPort struct {
	State         string       `json:"state,omitempty" enum:"down,init,armed,active,active_defer" peers:"tally" follows:"rdma" doc:"Logical state. A port in init waits for a subnet manager."`
	PhysicalState string       `json:"physical_state,omitempty" enum:"sleep,polling,disabled,training,link_up,link_error_recovery,phy_test" doc:"State of the link."`
	RateGbps      float64      `json:"rate_gbps,omitempty" peers:"tally" follows:"rdma.*.ports.*.state" doc:"Rate in Gbit/s. It means nothing while the port is down."`
	LinkLayer     string       `json:"link_layer,omitempty" enum:"infiniband,ethernet" doc:"What the cable carries."`
	Interface     string       `json:"interface,omitempty" doc:"Its key in networking.interfaces."`
	Counters      RDMACounters `json:"counters,omitzero" doc:"Counters by the kernel's names. Those of errors can stick at their highest value."`
}

// RDMACounters has a field for each file that is read from a port's counters directory.
type RDMACounters struct {
	LinkDowned                   *uint64 `json:"link_downed,omitempty" kind:"counter" doc:"Times that the link failed, up to 255."`
	LinkErrorRecovery            *uint64 `json:"link_error_recovery,omitempty" kind:"counter" doc:"Times that the link recovered from errors, up to 255."`
	SymbolError                  *uint64 `json:"symbol_error,omitempty" kind:"counter" doc:"Errors on a lane, up to 65535."`
	PortRcvErrors                *uint64 `json:"port_rcv_errors,omitempty" kind:"counter" doc:"Packets received with an error."`
	PortRcvRemotePhysicalErrors  *uint64 `json:"port_rcv_remote_physical_errors,omitempty" kind:"counter" doc:"Packets that an earlier hop had marked as bad."`
	LocalLinkIntegrityErrors     *uint64 `json:"local_link_integrity_errors,omitempty" kind:"counter" doc:"Times that physical errors passed their threshold."`
	ExcessiveBufferOverrunErrors *uint64 `json:"excessive_buffer_overrun_errors,omitempty" kind:"counter" doc:"Times that overruns passed their threshold."`
	PortXmitDiscards             *uint64 `json:"port_xmit_discards,omitempty" fact:"volatile" kind:"counter" doc:"Packets not sent because the port was down or congested."`
	PortXmitWait                 *uint64 `json:"port_xmit_wait,omitempty" fact:"volatile" kind:"counter" doc:"Ticks in which it had data and could not send."`
	PortXmitData                 *uint64 `json:"port_xmit_data,omitempty" fact:"volatile" kind:"counter" doc:"Data sent, in units of 4 bytes."`
	PortRcvData                  *uint64 `json:"port_rcv_data,omitempty" fact:"volatile" kind:"counter" doc:"Data received, in units of 4 bytes."`
}
