package facts

// OS is the distribution and its kernel.
type OS struct {
	ID                string `json:"id" fact:"rivet" peers:"same" doc:"ID in os-release, such as debian."`
	Version           string `json:"version,omitempty" fact:"rivet" kind:"version" peers:"same" follows:"os.id" doc:"VERSION_ID in os-release. Rolling releases have none."`
	Name              string `json:"name,omitempty" fact:"rivet" doc:"NAME in os-release."`
	FullName          string `json:"full_name,omitempty" doc:"PRETTY_NAME in os-release."`
	Architecture      string `json:"architecture,omitempty" peers:"same" follows:"dmi.product.name" doc:"As uname -m prints it."`
	InitSystem        string `json:"init_system,omitempty" peers:"same" follows:"os.id" doc:"The running init system, such as systemd or openrc."`
	Kernel            Kernel `json:"kernel,omitzero" doc:"The running kernel."`
	Family            string `json:"family,omitempty" since:"2" doc:"debian, redhat, suse, alpine, arch and so on, from ID and ID_LIKE."`
	Codename          string `json:"codename,omitempty" since:"2" doc:"VERSION_CODENAME in os-release, such as bookworm."`
	Variant           string `json:"variant,omitempty" since:"2" doc:"VARIANT_ID in os-release, such as server, or else the base product of SUSE, such as SLES_SAP."`
	PointRelease      string `json:"point_release,omitempty" kind:"version" peers:"same,if_present" follows:"os.version" since:"2" doc:"The fullest version that the distribution states, such as 12.5, 22.04.4 or 9.4."`
	RebootRequired    *bool  `json:"reboot_required,omitempty" since:"2" doc:"Whether the distribution's flag file asks for a reboot, or a newer kernel of the running flavour is installed."`
	Timezone          string `json:"timezone,omitempty" peers:"same,if_present" since:"2" doc:"The system's time zone, such as Europe/Berlin."`
	ClockSynchronized *bool  `json:"clock_synchronized,omitempty" fact:"volatile" since:"2" doc:"Whether a time service keeps the kernel's clock, as timedatectl judges it."`
	AnsibleLocalFacts bool   `json:"ansible_local_facts,omitempty" since:"2" doc:"Only on a host with files in /etc/ansible/facts.d, which the group ansible_local would read."`
	PythonDistro      bool   `json:"python_distro,omitempty" fact:"redundant" since:"2" doc:"Only on Debian, or a relative without a version, with python3-distro 1.7 or later, from which ansible-core 2.14 learns the point release."`
	LSBRelease        bool   `json:"lsb_release,omitempty" fact:"redundant" since:"2" doc:"Only where the program lsb_release is installed, which Ansible asks."`
	LSBVersion        string `json:"lsb_version,omitempty" fact:"redundant" since:"2" doc:"As lsb_release -sr prints it. Only where os-release has no VERSION_ID, and on Debian before 10."`

	ReleaseFiles map[string]string      `json:"release_files,omitempty" fact:"redundant" since:"2" key:"path" doc:"The text of os-release and lsb-release, and the first line of each other such file, such as /etc/redhat-release. Ansible names the distribution by these."`
	VirtualDisks map[string]VirtualDisk `json:"virtual_disks,omitempty" fact:"volatile" since:"2" key:"name" doc:"The block devices that disks leaves out, such as loop0, zram0 and dm-0. Ansible lists them."`
}

// VirtualDisk is a block device that the kernel makes up, and numbers anew at each boot.
type VirtualDisk struct {
	SizeBytes       *uint64 `json:"size_bytes,omitempty" kind:"size" doc:"Size, which is 0 for one that is not in use."`
	SectorSizeBytes *uint64 `json:"sector_size_bytes,omitempty" kind:"size" doc:"Size of a logical block."`
	Type            string  `json:"type,omitempty" enum:"ssd,hdd" doc:"hdd if the kernel takes it to rotate."`
	Volume          string  `json:"volume,omitempty" doc:"Only on a device of the device mapper: its name in volumes."`
	Partitioned     bool    `json:"partitioned,omitempty" doc:"Only on one with partitions of its own."`
}

// Kernel is the running kernel.
type Kernel struct {
	Name    string   `json:"name,omitempty" doc:"As uname -s prints it."`
	Release string   `json:"release,omitempty" kind:"kernel" peers:"same" follows:"os.version" doc:"As uname -r prints it."`
	Cmdline []string `json:"cmdline,omitempty" since:"2" doc:"The words of its command line. Secrets are redacted."`
	Version string   `json:"version,omitempty" fact:"redundant" since:"2" doc:"As uname -v prints it: the number and date of the build."`
}

// Identity is the machine, and the user who collected from it.
type Identity struct {
	MachineID  string  `json:"machine_id" fact:"rivet,identity" doc:"The same hash as target.machine_id."`
	UID        *uint32 `json:"uid,omitempty" fact:"rivet" doc:"Effective user id of the collection."`
	GID        *uint32 `json:"gid,omitempty" fact:"rivet" doc:"Effective group id of the collection."`
	User       string  `json:"user,omitempty" fact:"rivet" doc:"Name of uid in /etc/passwd. A directory service is not asked."`
	Group      string  `json:"group,omitempty" fact:"rivet" doc:"Name of gid in /etc/group."`
	Privileged *bool   `json:"privileged,omitempty" fact:"rivet" doc:"Whether uid is 0."`
}

// Security holds the protections that the kernel and firmware report.
type Security struct {
	SELinux    *SELinux `json:"selinux,omitempty" fact:"rivet" follows:"os.id" doc:"SELinux, where the host has it."`
	AppArmor   *Switch  `json:"apparmor,omitempty" fact:"rivet" follows:"os.id" doc:"AppArmor, where the kernel has it."`
	SecureBoot *Switch  `json:"secure_boot,omitempty" fact:"rivet" doc:"UEFI Secure Boot."`
	FIPS       *Switch  `json:"fips,omitempty" fact:"rivet" doc:"The kernel's FIPS mode."`
}

// SELinux is the state of SELinux.
type SELinux struct {
	Mode string `json:"mode" fact:"rivet" enum:"enforcing,permissive,disabled" peers:"same" doc:"The mode in force."`
}

// Switch is a protection that is on or off.
type Switch struct {
	Enabled bool `json:"enabled" fact:"rivet" peers:"same,if_present" doc:"Whether it is on."`
}

// Virtualization is what the host runs inside. A container on a virtual machine has both names.
type Virtualization struct {
	IsVirtual  *bool    `json:"is_virtual,omitempty" fact:"rivet" doc:"True in a virtual machine or a container. False only when a running host shows no sign of either."`
	Hypervisor string   `json:"hypervisor,omitempty" fact:"rivet" peers:"same,if_present" follows:"dmi.product.name" doc:"As systemd-detect-virt --vm names it, such as kvm."`
	Container  string   `json:"container,omitempty" fact:"rivet" doc:"As systemd-detect-virt --container names it, such as docker."`
	Offers     []string `json:"offers,omitempty" since:"2" doc:"The hypervisors with which the host can run guests: kvm, virtualbox or xen. Left out in a container."`
	Virtio     bool     `json:"virtio,omitempty" fact:"redundant" since:"2" doc:"Only where the module virtio is loaded, which Ansible takes for a sign of KVM."`
}

// Uptime is the time since boot.
type Uptime struct {
	Seconds *uint64 `json:"seconds,omitempty" fact:"rivet" doc:"Whole seconds since boot."`
	Hours   *uint64 `json:"hours,omitempty" fact:"rivet" doc:"Whole hours since boot."`
	Days    *uint64 `json:"days,omitempty" fact:"rivet" doc:"Whole days since boot."`
	Uptime  string  `json:"uptime,omitempty" fact:"rivet" doc:"The same as text, such as 3 days."`
	BootID  string  `json:"boot_id,omitempty" fact:"rivet,identity" doc:"The kernel's random id for this boot."`
}
