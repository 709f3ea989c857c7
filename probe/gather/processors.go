package gather

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
)

const cpuDir = "/sys/devices/system/cpu/"

func collectProcessors(_ context.Context, s *survey) (facts.Processors, error) {
	online, onlineErr := s.cpus()
	content, infoErr := s.cpuinfo()
	info := parseCPUInfo(content)
	processors := facts.Processors{
		Count:        cmp.Or(len(online.ids), info.count),
		Models:       info.models,
		Architecture: s.host.Uname.Machine,
		Online:       online.list,
		Cores:        len(s.distinct(online.ids, "cores", "thread_siblings", "thread_siblings_list", "core_cpus_list")),
	}
	s.okEach(infoErr, nil, "models", "microcode", "flags", "vendor")
	s.addFeatures(&processors, content, online.ids)
	s.okEach(onlineErr, nil, "online", "cores", "sockets")
	if processors.Count == 0 {
		s.ok(infoErr, "count")
		s.ok(onlineErr, "count")
	}

	packages := s.distinct(online.ids, "sockets", "physical_package_id")
	// A device tree's clusters, such as the big and the little cores of one chip, pass for packages on ARM.
	clusters := len(packages) > 1 && (info.armParts > 1 || info.armParts == 1 && s.host.Exists("/proc/device-tree/cpus"))
	if !packages["-1"] && !clusters {
		processors.Sockets = len(packages)
	}
	if len(packages) == 0 && processors.Cores == 0 && processors.Count == info.count {
		processors.Sockets, processors.Cores = x86Topology(content)
	}
	return processors, nil
}

// addFeatures lets the first CPU speak for all: asking each would cost a big host thousands of system calls.
func (s *survey) addFeatures(processors *facts.Processors, cpuinfo string, online []int) {
	// x86, ARM, s390.
	flags := strings.Fields(legible(cmp.Or(labelledValue(cpuinfo, "flags"), labelledValue(cpuinfo, "Features"), labelledValue(cpuinfo, "features"))))
	slices.Sort(flags)
	processors.Flags, processors.Microcode = slices.Compact(flags), legible(labelledValue(cpuinfo, "microcode"))
	processors.Vendor = legible(labelledValue(cpuinfo, "vendor_id"))
	if smt := parseSwitch(s.text(cpuDir+"smt/active", "smt")); smt != nil {
		processors.SMT = &smt.Enabled
	}
	if len(online) > 0 {
		// Unlike the frequencies beside it, this file does not ask the CPU.
		processors.Governor = s.text(cpuDir+"cpu"+strconv.Itoa(online[0])+"/cpufreq/scaling_governor", "governor")
	}
	defer s.enter(cpuDir + "vulnerabilities/")()
	processors.Vulnerabilities = map[string]string{}
	for _, name := range s.list(cpuDir+"vulnerabilities", "vulnerabilities") {
		if state := s.text(cpuDir+"vulnerabilities/"+name, "vulnerabilities", name); state != "" {
			processors.Vulnerabilities[asText(name)] = state
		}
	}
}

// x86Topology counts from /proc/cpuinfo, for a sandbox or a capture that has no topology in sysfs.
// Core ids repeat within some packages, so they count only if "cpu cores" agrees.
func x86Topology(cpuinfo string) (sockets, cores int) {
	var socket string
	stated, ids := map[string]int{}, map[[2]string]bool{}
	for label, value := range labelled(cpuinfo, ":") {
		switch label {
		case "physical id":
			socket = value
		case "core id":
			ids[[2]string{socket, value}] = true
		case "cpu cores":
			stated[socket], _ = strconv.Atoi(value)
		}
	}
	if socket == "" {
		return 0, 0
	}
	for _, n := range stated {
		cores += n
	}
	if cores != len(ids) {
		cores = 0
	}
	return len(stated), cores
}

// distinct returns the values that a topology file, known by any of names, has
// among cpus. It returns none unless every CPU has one.
func (s *survey) distinct(cpus []int, key string, names ...string) map[string]bool {
	values := map[string]bool{}
	paths := make([]string, len(names))
	for _, cpu := range cpus {
		for i, name := range names {
			paths[i] = cpuDir + "cpu" + strconv.Itoa(cpu) + "/topology/" + name
		}
		value := s.firstText(paths, key)
		if value == "" {
			return nil
		}
		values[value] = true
	}
	return values
}

// onlineCPUs has no ids when they are not known, and a list only when the kernel wrote one.
type onlineCPUs struct {
	ids  []int
	list string
}

func readOnlineCPUs(h *host.Host) (onlineCPUs, error) {
	list, listErr := h.Value(cpuDir + "online")
	if ids := parseList(list); len(ids) > 0 {
		return onlineCPUs{ids, list}, nil
	}
	names, err := h.List(cpuDir)
	// A CPU that cannot be taken offline has no such file.
	ids := slices.DeleteFunc(numbered(names, "cpu"), func(cpu int) bool { return h.First(cpuDir+"cpu"+strconv.Itoa(cpu)+"/online") == "0" })
	return onlineCPUs{ids: ids}, cmp.Or(err, listErr)
}

type cpuInfo struct {
	count  int
	models []string
	// armParts is the number of different ARM core designs.
	armParts int
}

// parseCPUInfo reads /proc/cpuinfo of any architecture.
func parseCPUInfo(text string) cpuInfo {
	// x86 and ARM, LoongArch, MIPS, POWER and SPARC, RISC-V, ARM before Linux 3.8, s390.
	const s390Model = "machine type"
	modelLabels := []string{"model name", "Model Name", "cpu model", "cpu", "uarch", "Processor", s390Model}

	var stanzas, stated int
	values, seen := map[string][]string{}, map[[2]string]bool{}
	for label, value := range labelled(text, ":") {
		if _, machine, found := strings.Cut(value, "machine = "); found && strings.HasPrefix(label, "processor ") {
			label, value = s390Model, "IBM/S390 "+machine
		}
		switch {
		case label == "processor" && isDigits(value):
			stanzas++
		case label == "ncpus active" || label == "# processors":
			n, _ := strconv.ParseUint(value, 10, 16)
			stated = int(n)
		case label != "CPU part" && !slices.Contains(modelLabels, label):
		case legible(value) != "" && !seen[[2]string{label, value}]:
			seen[[2]string{label, value}] = true
			values[label] = append(values[label], value)
		}
	}
	info := cpuInfo{count: cmp.Or(stated, stanzas), armParts: len(values["CPU part"])}
	if i := slices.IndexFunc(modelLabels, func(label string) bool { return values[label] != nil }); i >= 0 {
		info.models = values[modelLabels[i]]
	}
	return info
}
