//go:build linux

package main

import (
	"fmt"
	"os"
	"strings"
)

// variedInventory has groups, and variables on groups and hosts.
func variedInventory(hosts int) string {
	const perGroup = 100
	var text strings.Builder
	text.WriteString("all:\n  vars: {ansible_user: deploy}\n  children:\n")
	for i := range hosts {
		if i%perGroup == 0 {
			fmt.Fprintf(&text, "    rack_%d:\n      vars: {rack: r%[1]d}\n      hosts:\n", i/perGroup)
		}
		fmt.Fprintf(&text, "        node-%d.test:\n          ansible_host: 10.%d.%d.%d\n          slot: %d\n", i, i>>16, i>>8&255, i&255, i%perGroup)
	}
	return write(fmt.Sprintf("varied-%d.yaml", hosts), text.String())
}

// refusals gives each form of inventory one host more than the limit.
func (b *bench) refusals() {
	const hosts, perGroup = 1_000_001, 100
	// grouped starts a group at every hundredth host. Its formats take the number of a host.
	grouped := func(start, group, host, end string) string {
		text := []byte(start)
		for i := range hosts {
			if i%perGroup == 0 && group != "" {
				text = fmt.Appendf(text, group, i)
			}
			text = fmt.Appendf(text, host, i)
		}
		return string(text) + end
	}
	var ranges strings.Builder
	for i := range hosts/perGroup + 1 {
		fmt.Fprintf(&ranges, "rack%d-[1:%d]\n", i, perGroup)
	}
	heading("Refusing an inventory of 1,000,001 hosts", "Form", "Time", "Peak memory")
	refuse := func(form, file, text string) {
		cost := medians(b.rounds, b.ours(form, "hosts", write(file, text)).exiting(2))[0]
		if said := string(must(os.ReadFile("stderr"))); !strings.Contains(said, "more than the limit of 1000000 hosts") {
			check(fmt.Errorf("%s: %s", form, said))
		}
		row(form, duration(cost.wall), figure(cost.peakMiB)+" MiB")
		check(os.Remove(file))
	}
	refuse("INI, in groups", "many.ini", grouped("", "[rack_%d]\n", "node-%d.test slot=1\n", ""))
	refuse("INI, in ranges", "many.ini", ranges.String())
	refuse("CSV", "many.csv", grouped("host,rack\n", "", "node-%d.test,r1\n", ""))
	refuse("JSON, in groups", "many.json", strings.ReplaceAll(grouped(`{"all": {"hosts": [`, `]}, "rack_%d": {"hosts": [`, `"node-%d.test",`, "]}}"), ",]", "]"))
	refuse("YAML, in one group", "many.yaml", grouped("all:\n  hosts:\n", "", "    node-%d.test:\n", ""))
	refuse("YAML, in groups", "many.yaml", grouped("", "rack_%d:\n  hosts:\n", "    node-%d.test:\n", ""))
	refuse("YAML, in groups, with variables", "many.yaml",
		grouped("all:\n  children:\n", "    rack_%d:\n      vars: {site: 'a'}\n      hosts:\n", "        node-%d:\n          slot: \"s%[1]d\"\n", ""))
}
