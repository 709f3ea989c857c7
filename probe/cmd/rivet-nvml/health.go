//go:build linux && (amd64 || arm64 || ppc64le)

package main

import (
	"cmp"
	"fmt"
	"structs"
	"unsafe"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
)

// enabled names the values of nvmlEnableState_t.
var enabled = []string{"disabled", "enabled"}

func (d *device) addSettings(gpu *facts.GPU) {
	gpu.PersistenceMode = d.name(d.number("nvmlDeviceGetPersistenceMode", "persistence_mode"), enabled, "persistence_mode")
	gpu.ComputeMode = d.name(d.number("nvmlDeviceGetComputeMode", "compute_mode"),
		[]string{"default", "exclusive_thread", "prohibited", "exclusive_process"}, "compute_mode")
	gpu.MIG.Mode, gpu.MIG.Pending = d.modes("nvmlDeviceGetMigMode", "mig")
	gpu.PowerLimitWatts = d.watts("nvmlDeviceGetEnforcedPowerLimit", "power_limit_watts")
	gpu.DefaultPowerLimitWatts = d.watts("nvmlDeviceGetPowerManagementDefaultLimit", "default_power_limit_watts")
}

// name spells a value of one of NVML's enumerations.
func (d *device) name(value *uint32, names []string, path string) string {
	switch {
	case value == nil:
		return ""
	case int(*value) >= len(names):
		d.gaps[path] = fmt.Sprintf("the value %d has no name in this release", *value)
		return ""
	}
	return names[*value]
}

func (d *device) modes(function, parent string) (current, pending string) {
	var now, next uint32
	if !d.got(d.lib.call(function, d.handle, uintptr(unsafe.Pointer(&now)), uintptr(unsafe.Pointer(&next))), parent+".mode", parent+".pending") {
		return "", ""
	}
	return d.name(&now, enabled, parent+".mode"), d.name(&next, enabled, parent+".pending")
}

func (d *device) watts(function, path string) float64 {
	if milliwatts := d.number(function, path); milliwatts != nil {
		return float64(*milliwatts) / 1000
	}
	return 0
}

func (d *device) addMemoryErrors(gpu *facts.GPU) {
	const corrected, uncorrected, sinceLoad, lifetime = 0, 1, 0, 1
	count := func(kind, period uintptr, path string) *uint64 {
		var errors uint64
		return answer(d, d.lib.call("nvmlDeviceGetTotalEccErrors", d.handle, kind, period, uintptr(unsafe.Pointer(&errors))), &errors, path)
	}
	gpu.ECC = facts.GPUECC{
		Uncorrected:           count(uncorrected, sinceLoad, "ecc.uncorrected"),
		Corrected:             count(corrected, sinceLoad, "ecc.corrected"),
		LifetimeUncorrected:   count(uncorrected, lifetime, "ecc.lifetime_uncorrected"),
		SRAMThresholdExceeded: d.sramThresholdExceeded(),
	}
	gpu.ECC.Mode, gpu.ECC.Pending = d.modes("nvmlDeviceGetEccMode", "ecc")
	gpu.RemappedRows, gpu.RetiredPages = d.remappedRows(), d.retiredPages()
}

func (d *device) sramThresholdExceeded() *bool {
	var sram struct {
		_        structs.HostLayout
		version  uint32
		_        [11]uint64
		exceeded uint32
	}
	sram.version = structVersionOf(unsafe.Sizeof(sram), 1)
	if !d.got(get(d, "nvmlDeviceGetSramEccErrorStatus", &sram), "ecc.sram_threshold_exceeded") {
		return nil
	}
	return new(sram.exceeded != 0)
}

func (d *device) remappedRows() *facts.GPURemappedRows {
	var correctable, uncorrectable, pending, failed uint32
	result := d.lib.call("nvmlDeviceGetRemappedRows", d.handle, uintptr(unsafe.Pointer(&correctable)),
		uintptr(unsafe.Pointer(&uncorrectable)), uintptr(unsafe.Pointer(&pending)), uintptr(unsafe.Pointer(&failed)))
	if !d.got(result, "remapped_rows") {
		return nil
	}
	return &facts.GPURemappedRows{Correctable: correctable, Uncorrectable: uncorrectable, Pending: pending != 0, Failed: failed != 0}
}

func (d *device) retiredPages() *facts.GPURetiredPages {
	values := d.fields("retired_pages", 0, retiredSingleBit, retiredDoubleBit, retiredPending)
	if values[0] == nil || values[1] == nil || values[2] == nil {
		return nil
	}
	return &facts.GPURetiredPages{SingleBit: *values[0], DoubleBit: *values[1], Pending: *values[2] != 0}
}

func (d *device) addCondition(gpu *facts.GPU) {
	gpu.Slowdown = d.slowdown()
	if replays := d.number("nvmlDeviceGetPcieReplayCounter", "pcie_replays"); replays != nil {
		gpu.PCIeReplays = new(uint64(*replays))
	}
	if action := d.fields("recovery_action", 0, recoveryAction)[0]; action != nil {
		names := []string{"none", "reset", "reboot", "drain_p2p", "drain_and_reset", "recover_imex_domain"}
		gpu.RecoveryAction = d.name(new(uint32(*action)), names, "recovery_action")
	}
}

func (d *device) slowdown() []string {
	var bits uint64
	result := get(d, "nvmlDeviceGetCurrentClocksEventReasons", &bits)
	if result.wantsOtherVersion() {
		result = get(d, "nvmlDeviceGetCurrentClocksThrottleReasons", &bits)
	}
	if !d.got(result, "slowdown") {
		return nil
	}
	names := [64]string{
		"idle", "application_clocks", "power_cap", "hardware", "sync_boost", "software_thermal", "hardware_thermal", "power_brake", "display_clocks",
	}
	reasons := []string{}
	for bit, name := range names {
		if mask := uint64(1) << bit; bits&mask != 0 {
			reasons = append(reasons, cmp.Or(name, fmt.Sprintf("%#x", mask)))
		}
	}
	return reasons
}

func (d *device) validateInfoROM(gpu *facts.GPU) {
	if result := d.lib.call("nvmlDeviceValidateInforom", d.handle); d.got(result, "inforom_valid") {
		gpu.InfoROMValid = new(true)
	}
}
