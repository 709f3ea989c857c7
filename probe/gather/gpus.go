package gather

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
)

const (
	amdVendor    = "0x1002"
	nvidiaVendor = "0x10de"
)

func collectGPUs(ctx context.Context, s *survey) (facts.GPUs, error) {
	s.allow(childLimit)
	functions, err := s.gpuFunctions()
	s.ok(err)
	gpus, acs := facts.GPUs{}, acsByBridge{}
	for _, f := range functions {
		dir := pciDevices + f.address
		gpu := facts.GPU{
			Class:    f.class,
			VendorID: s.text(dir+"/vendor", f.address, "vendor_id"),
			DeviceID: s.text(dir+"/device", f.address, "device_id"),
		}
		gpu.Vendor = vendorName(gpu.VendorID)
		gpu.Driver = s.linkName(dir+"/driver", f.address, "driver")
		gpu.State = s.stateOnBus(f.address, gpu.Driver)
		if gpu.State == facts.GPUOK && (gpu.Driver == "nvidia" || gpu.Driver == "amdgpu") {
			gpu.ACSBridges = acs.around(s, f.address)
		}
		gpus[f.address] = gpu
	}
	addAMD(s, gpus)
	addNVIDIA(ctx, s, gpus)
	return gpus, nil
}

// gpuFunctions returns the GPUs that could be identified, also beside an error.
func (s *shared) gpuFunctions() ([]pciFunction, error) {
	functions, err := s.pciFunctions()
	return slices.DeleteFunc(slices.Clone(functions), func(f pciFunction) bool {
		dir := pciDevices + f.address
		isGPU := strings.HasPrefix(f.class, "0x03") || strings.HasPrefix(f.class, "0x12") && s.host.First(dir+"/vendor") == amdVendor
		return !isGPU || isVirtualFunction(s.host, dir)
	}), err
}

// stateOnBus is what the kernel knows of a GPU's state. Its driver may know worse.
func (s *survey) stateOnBus(address, driver string) string {
	dir := pciDevices + address
	switch {
	case facts.PassesThrough(driver):
		return facts.GPUPassedThrough
	case !isSuspended(s.host, dir) && s.host.First(dir+"/current_link_width") == strconv.Itoa(noAnswer):
		return facts.GPULost
	case driver != "":
		return facts.GPUOK
	}
	if _, err := s.host.Readlink(dir + "/driver"); !absent(err) {
		s.ok(err, address, "state")
		return ""
	}
	return facts.GPUNoDriver
}

// vendorName knows the makers of GPUs, of management controllers and of virtual displays.
func vendorName(id string) string {
	return map[string]string{
		amdVendor: "AMD", "0x1013": "Cirrus Logic", "0x102b": "Matrox", nvidiaVendor: "NVIDIA", "0x1234": "QEMU",
		"0x1414": "Microsoft", "0x15ad": "VMware", "0x19e5": "Huawei", "0x1a03": "ASPEED", "0x1ae0": "Google",
		"0x1af4": "Red Hat", "0x1b36": "Red Hat", "0x1d0f": "Amazon", "0x8086": "Intel", "0x80ee": "VirtualBox",
	}[id]
}
