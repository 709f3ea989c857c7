package gather

import (
	"maps"
	"strings"
	"time"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
)

// amdLimit is how long the GPUs have, side by side. amdgpu asks a GPU's firmware for some of its files, and can wait for ever.
const amdLimit = 5 * time.Second

// amdFacts are those that readAMD gives.
var amdFacts = []string{"model", "serial", "part_number", "vbios", "pcie_replays", "metrics", "ecc", "ras"}

// addAMD adds what amdgpu's files say to the PCI facts of the GPUs that it drives.
func addAMD(s *survey, gpus facts.GPUs) {
	type answer struct {
		address string
		gpu     facts.GPU
		gaps    map[string]string
	}
	driven := drivenBy("amdgpu", gpus)
	if len(driven) == 0 {
		return
	}
	answers, waiting := make(chan answer, len(driven)), map[string]bool{}
	for _, address := range driven {
		switch gpu := gpus[address]; {
		case gpu.State == facts.GPULost:
		case isSuspended(s.host, pciDevices+address):
			s.gapEach(suspended, []string{address}, amdFacts...)
		default:
			waiting[address] = true
			go func() {
				own := s.newSurvey(s.group)
				gpu := own.readAMD(address, gpu)
				answers <- answer{address, gpu, own.gaps}
			}()
		}
	}
	for deadline := time.After(amdLimit); len(waiting) > 0; {
		select {
		case a := <-answers:
			delete(waiting, a.address)
			gpus[a.address] = a.gpu
			if a.gaps != nil {
				maps.Copy(a.gaps, s.gaps)
				s.gaps = a.gaps
			}
		case <-deadline:
			for address := range waiting {
				s.gapEach(errTimedOut.Error(), []string{address}, amdFacts...)
			}
			return
		}
	}
}

func (s *survey) readAMD(address string, gpu facts.GPU) facts.GPU {
	dir := pciDevices + address + "/"
	read := func(file, key string) string { return legible(s.text(dir+file, address, key)) }
	gpu.Model, gpu.Serial = read("product_name", "model"), read("serial_number", "serial")
	gpu.PartNumber, gpu.VBIOS = read("product_number", "part_number"), read("vbios_version", "vbios")
	gpu.PCIeReplays = parseNumber(read("pcie_replay_count", "pcie_replays"))
	// Only AMD's own build of the driver has a version.
	gpu.DriverVersion = s.host.First("/sys/module/amdgpu/version")

	total, used := parseNumber(read("mem_info_vram_total", "metrics")), parseNumber(read("mem_info_vram_used", "metrics"))
	if total != nil && used != nil {
		free := *total - min(*used, *total)
		gpu.Metrics = &facts.GPUMetrics{
			MemoryTotalBytes: total, MemoryUsedBytes: used, MemoryFreeBytes: &free,
			MemoryTotal: new(*total >> 20), MemoryUsed: new(*used >> 20), MemoryFree: new(free >> 20),
		}
	}
	count := func(file string, keys ...string) (uncorrected, corrected *uint64) {
		counts := s.text(dir+"ras/"+file, keys...)
		return parseNumber(labelledValue(counts, "ue")), parseNumber(labelledValue(counts, "ce"))
	}
	gpu.RAS = map[string]facts.GPUErrors{}
	for _, file := range s.list(dir+"ras", address, "ras") {
		if block, isCount := strings.CutSuffix(file, "_err_count"); block == "umc" {
			gpu.ECC.Uncorrected, gpu.ECC.Corrected = count(file, address, "ecc")
		} else if isCount {
			if uncorrected, corrected := count(file, address, "ras", block); uncorrected != nil {
				gpu.RAS[asText(block)] = facts.GPUErrors{Uncorrected: uncorrected, Corrected: corrected}
			}
		}
	}
	return gpu
}
