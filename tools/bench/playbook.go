//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
)

// reportPlaybook uses the hosts' facts on the controller, so its time is that of getting them.
const reportPlaybook = `
- hosts: all
  gather_subset: [all, "!facter", "!ohai"]
  tasks:
    - group_by: {key: "{{ ansible_facts.os_family }}_{{ ansible_facts.distribution_major_version }}"}
    - copy:
        dest: "{{ report }}"
        content: |
          {% for name in groups.all | sort %}{% set f = hostvars[name].ansible_facts %}
          {{ f.fqdn }} {{ f.distribution }} {{ f.distribution_version }} {{ f.kernel }} {{ f.processor_vcpus }} {{ f.memtotal_mb }} {{ f.pkg_mgr }}
          {% endfor %}
      run_once: true
      delegate_to: localhost
`

// deployingTask is what no cache can spare: a module that runs on each host.
const deployingTask = `    - copy: {dest: motd, content: "{{ ansible_facts.fqdn }} runs {{ ansible_facts.distribution }}"}
`

// playbook times each playbook with Ansible's own gathering, and with a collection and an export in its place.
func (b *bench) playbook() {
	hosts := inventory(b.playbookHosts)
	release := regexp.MustCompile(`\d+\.\d+`).FindString(string(must(exec.Command("ansible", "--version").CombinedOutput())))
	b.collect("warming up", hosts, "--out", "for-playbook").run()
	heading(fmt.Sprintf("A playbook on %d hosts", b.playbookHosts), "Playbook", "Ansible gathers", "`collect`, `export` and the playbook", "Times faster")
	for _, book := range [][2]string{{"A report from facts", reportPlaybook}, {"The same, and a file copied to each host", reportPlaybook + deployingTask}} {
		// Connections are shared within a run, and end soon after it.
		play := "ANSIBLE_PIPELINING=1 ANSIBLE_SSH_ARGS='-oControlMaster=auto -oControlPersist=5' ansible-playbook -f 20 -e ansible_python_interpreter=/usr/bin/python3 -i " +
			hosts + " " + write("play.yaml", book[1]) + " -e report=" + b.dir
		cached := strings.Join([]string{
			b.program + " collect " + hosts + " --with ansible_local --out for-playbook",
			b.program + " export --dir for-playbook --to ansible-cache --out fact-cache --ansible-core " + release,
			"ANSIBLE_GATHERING=smart ANSIBLE_CACHE_PLUGIN=jsonfile ANSIBLE_CACHE_PLUGIN_CONNECTION=fact-cache " + play + "/cached.txt",
		}, " && ")
		forgetConnections := func() { check(os.RemoveAll(labHome + "/.ansible/cp")) }
		costs := medians(min(b.rounds, 3), shell("gathering", play+"/gathered.txt").after(forgetConnections), shell("cached", cached).after(forgetConnections))
		if gathered, ours := string(must(os.ReadFile("gathered.txt"))), string(must(os.ReadFile("cached.txt"))); gathered != ours {
			check(fmt.Errorf("the reports differ:\n%s\n%s", gathered, ours))
		}
		row(book[0], duration(costs[0].wall), duration(costs[1].wall), figure(costs[0].times(costs[1])))
	}
}
