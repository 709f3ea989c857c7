//go:build linux && (amd64 || arm64 || ppc64le)

package main

import (
	"encoding/json"
	"strconv"
	"structs"
	"unsafe"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
)

// The values of nvmlClockType_t.
const (
	graphicsClock = iota
	smClock
	memoryClock
	videoClock
)

const (
	firstFan  = 0
	dieSensor = 0
)

func (d *device) addMetrics(gpu *facts.GPU) {
	m := &facts.GPUMetrics{
		FanSpeed:              d.fanSpeed(),
		TemperatureGPU:        d.temperature(),
		PCIeLinkGenCurrent:    d.number("nvmlDeviceGetCurrPcieLinkGeneration", "metrics.pcie_link_gen_current"),
		PCIeLinkWidthCurrent:  d.number("nvmlDeviceGetCurrPcieLinkWidth", "metrics.pcie_link_width_current"),
		ClocksCurrentGraphics: d.clock(graphicsClock, "metrics.clocks_current_graphics"),
		ClocksCurrentSM:       d.clock(smClock, "metrics.clocks_current_sm"),
		ClocksCurrentMemory:   d.clock(memoryClock, "metrics.clocks_current_memory"),
		ClocksCurrentVideo:    d.clock(videoClock, "metrics.clocks_current_video"),
	}
	if milliwatts := d.number("nvmlDeviceGetPowerUsage", "metrics.power_draw"); milliwatts != nil {
		m.PowerDraw = json.Number(strconv.FormatFloat(float64(*milliwatts)/1000, 'f', -1, 64))
	}
	d.addUtilization(m)
	d.addMemory(m)
	d.addEncoder(m)
	if *m != (facts.GPUMetrics{}) {
		gpu.Metrics = m
	}
}

func (d *device) number(function, path string) *uint32 {
	var value uint32
	return answer(d, get(d, function, &value), &value, path)
}

func (d *device) clock(which uintptr, path string) *uint32 {
	var megahertz uint32
	return answer(d, getOf(d, "nvmlDeviceGetClockInfo", which, &megahertz), &megahertz, path)
}

func (d *device) fanSpeed() *uint32 {
	var percent uint32
	result := getOf(d, "nvmlDeviceGetFanSpeed_v2", firstFan, &percent)
	if result.wantsOtherVersion() {
		result = get(d, "nvmlDeviceGetFanSpeed", &percent)
	}
	return answer(d, result, &percent, "metrics.fan_speed")
}

// structVersionOf is NVML_STRUCT_VERSION: a structure's size, under its version in the top byte.
func structVersionOf(size uintptr, version uint32) uint32 { return uint32(size) | version<<24 }

func (d *device) temperature() *int32 {
	reading := struct {
		_               structs.HostLayout
		version, sensor uint32
		celsius         int32
	}{sensor: dieSensor}
	reading.version = structVersionOf(unsafe.Sizeof(reading), 1)
	result := get(d, "nvmlDeviceGetTemperatureV", &reading)
	if result.wantsOtherVersion() {
		result = getOf(d, "nvmlDeviceGetTemperature", dieSensor, &reading.celsius)
	}
	return answer(d, result, &reading.celsius, "metrics.temperature_gpu")
}

func (d *device) addUtilization(m *facts.GPUMetrics) {
	var percent [2]uint32
	if d.got(get(d, "nvmlDeviceGetUtilizationRates", &percent), "metrics.utilization_gpu", "metrics.utilization_memory") {
		m.UtilizationGPU, m.UtilizationMemory = &percent[0], &percent[1]
	}
}

// addMemory prefers version 2, whose "used" leaves out what the driver reserves.
func (d *device) addMemory(m *facts.GPUMetrics) {
	var memory struct {
		_                    structs.HostLayout
		version              uint32
		total, _, free, used uint64
	}
	memory.version = structVersionOf(unsafe.Sizeof(memory), 2)
	result := get(d, "nvmlDeviceGetMemoryInfo_v2", &memory)
	if result.wantsOtherVersion() {
		var first [3]uint64
		result = get(d, "nvmlDeviceGetMemoryInfo", &first)
		memory.total, memory.free, memory.used = first[0], first[1], first[2]
	}
	if d.got(result, "metrics.memory_total", "metrics.memory_used", "metrics.memory_free",
		"metrics.memory_total_bytes", "metrics.memory_used_bytes", "metrics.memory_free_bytes") {
		m.MemoryTotalBytes, m.MemoryUsedBytes, m.MemoryFreeBytes = &memory.total, &memory.used, &memory.free
		m.MemoryTotal, m.MemoryUsed, m.MemoryFree = new(memory.total>>20), new(memory.used>>20), new(memory.free>>20)
	}
}

func (d *device) addEncoder(m *facts.GPUMetrics) {
	var sessions, fps, latency uint32
	result := d.lib.call("nvmlDeviceGetEncoderStats", d.handle,
		uintptr(unsafe.Pointer(&sessions)), uintptr(unsafe.Pointer(&fps)), uintptr(unsafe.Pointer(&latency)))
	if d.got(result, "metrics.encoder_stats_session_count", "metrics.encoder_stats_average_fps", "metrics.encoder_stats_average_latency") {
		m.EncoderStatsSessionCount, m.EncoderStatsAverageFPS, m.EncoderStatsAverageLatency = &sessions, &fps, &latency
	}
}
