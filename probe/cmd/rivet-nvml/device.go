//go:build linux && (amd64 || arm64 || ppc64le)

package main

import (
	"fmt"
	"structs"
	"unsafe"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/nvml"
)

// device reads one GPU, and remembers why a reading failed.
type device struct {
	lib    library
	handle uintptr
	gaps   map[string]string
	// failures has the errors that its functions have returned.
	failures map[status]bool
}

// describe sends the GPU again after each of nvml.Steps, so that a hang costs only the readings from there on.
func describe(lib library, index uint32, send func(nvml.Message)) {
	d := &device{lib: lib, gaps: map[string]string{}, failures: map[status]bool{}}
	pci, result := d.open(index)
	if result != success {
		send(nvml.Message{Trouble: result.String(), Lost: result == gpuLost, Failed: result == unknownError})
		return
	}
	found := nvml.Device{Address: fmt.Sprintf("%04x:%02x:%02x.0", pci.domain, pci.bus, pci.device), Gaps: d.gaps}
	found.GPU.VendorID, found.GPU.DeviceID = fmt.Sprintf("0x%04x", pci.ids&0xffff), fmt.Sprintf("0x%04x", pci.ids>>16)
	found.GPU.Index = &index
	steps := [len(nvml.Steps)]func(*facts.GPU){
		d.addIdentity, d.addSettings, d.addMemoryErrors, d.addCondition, d.addLinks, d.addMetrics, d.validateInfoROM,
	}
	for i, step := range steps {
		step(&found.GPU)
		found.StepsLeft = len(steps) - 1 - i
		d.addFailures(&found)
		send(nvml.Message{Device: &found})
		if found.GPU.State == facts.GPULost {
			return
		}
	}
}

// addFailures turns into facts the results that speak of the GPU, whichever function gave them.
func (d *device) addFailures(found *nvml.Device) {
	if d.failures[resetRequired] && (found.GPU.RecoveryAction == "" || found.GPU.RecoveryAction == "none") {
		found.GPU.RecoveryAction = "reset"
		delete(d.gaps, "recovery_action")
	}
	if d.failures[corruptInfoROM] {
		found.GPU.InfoROMValid = new(false)
		delete(d.gaps, "inforom_valid")
	}
	if d.failures[gpuLost] {
		found.GPU.State, found.Gaps, found.StepsLeft = facts.GPULost, nil, 0
	}
}

func (d *device) addIdentity(gpu *facts.GPU) {
	gpu.Model = d.text("nvmlDeviceGetName", "model")
	gpu.UUID = d.text("nvmlDeviceGetUUID", "uuid")
	gpu.Architecture = d.architecture()
	gpu.Serial = d.text("nvmlDeviceGetSerial", "serial")
	gpu.PartNumber = d.text("nvmlDeviceGetBoardPartNumber", "part_number")
	gpu.MinorNumber = d.number("nvmlDeviceGetMinorNumber", "minor_number")
	gpu.ModuleID = d.number("nvmlDeviceGetModuleId", "module_id")
	gpu.VBIOS = d.text("nvmlDeviceGetVbiosVersion", "vbios")
	gpu.InfoROM = d.text("nvmlDeviceGetInforomImageVersion", "inforom")
}

// pciInfo is nvmlPciInfo_t. Its bus ids are not written as sysfs writes them.
type pciInfo struct {
	_                   structs.HostLayout
	_                   [16]byte
	domain, bus, device uint32
	ids                 uint32
	_                   [36]byte
}

func (d *device) open(index uint32) (pci pciInfo, result status) {
	result = d.lib.call("nvmlDeviceGetHandleByIndex_v2", uintptr(index), uintptr(unsafe.Pointer(&d.handle)))
	if result != success {
		return pci, result
	}
	if result = get(d, "nvmlDeviceGetPciInfo_v3", &pci); result.wantsOtherVersion() {
		result = get(d, "nvmlDeviceGetPciInfo_v2", &pci)
	}
	return pci, result
}

// get calls a function of the form f(device, *out).
func get[T any](d *device, function string, out *T) status {
	return d.lib.call(function, d.handle, uintptr(unsafe.Pointer(out)))
}

// getOf calls a function of the form f(device, which, *out).
func getOf[T any](d *device, function string, which uintptr, out *T) status {
	return d.lib.call(function, d.handle, which, uintptr(unsafe.Pointer(out)))
}

// got reports whether a call succeeded. What the GPU does not have is absent; any other failure is a gap at paths.
func (d *device) got(result status, paths ...string) bool {
	if result != success && result != unsupported && result != invalidArgument {
		d.failures[result] = true
		for _, path := range paths {
			d.gaps[path] = result.String()
		}
	}
	return result == success
}

// answer returns value, which the call has filled in, or nil if that failed.
func answer[T any](d *device, result status, value *T, path string) *T {
	if !d.got(result, path) {
		return nil
	}
	return value
}

func (d *device) text(function, path string) string {
	var text cString
	if !d.got(d.lib.call(function, d.handle, uintptr(unsafe.Pointer(&text)), uintptr(len(text))), path) {
		return ""
	}
	return text.String()
}

func (d *device) architecture() string {
	const unknown = 0xffffffff
	var code uint32
	if !d.got(get(d, "nvmlDeviceGetArchitecture", &code), "architecture") || code == unknown {
		return ""
	}
	name, known := map[uint32]string{
		2: "Kepler", 3: "Maxwell", 4: "Pascal", 5: "Volta", 6: "Turing",
		7: "Ampere", 8: "Ada", 9: "Hopper", 10: "Blackwell", 13: "Rubin",
	}[code]
	if !known {
		d.gaps["architecture"] = fmt.Sprintf("architecture %d has no name in this release", code)
	}
	return name
}
