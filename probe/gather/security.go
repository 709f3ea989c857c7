package gather

import (
	"context"
	"slices"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
)

func collectSecurity(_ context.Context, s *survey) (facts.Security, error) {
	return facts.Security{
		SELinux:    s.selinux(),
		AppArmor:   parseSwitch(s.text("/sys/module/apparmor/parameters/enabled", "apparmor")),
		SecureBoot: s.secureBoot(),
		FIPS:       parseSwitch(s.text("/proc/sys/crypto/fips_enabled", "fips")),
	}, nil
}

func parseSwitch(value string) *facts.Switch {
	switch value {
	case "1", "Y":
		return &facts.Switch{Enabled: true}
	case "0", "N":
		return &facts.Switch{}
	}
	return nil
}

func (s *survey) selinux() *facts.SELinux {
	enforce, err := s.host.Value("/sys/fs/selinux/enforce")
	s.ok(err, "selinux")
	switch {
	case enforce == "1":
		return &facts.SELinux{Mode: "enforcing"}
	case enforce == "0":
		return &facts.SELinux{Mode: "permissive"}
	case host.Missing(err) && s.selinuxTurnedOff():
		return &facts.SELinux{Mode: "disabled"}
	}
	return nil
}

// selinuxTurnedOff asks for positive evidence: a container lacks selinuxfs on an enforcing host too.
func (s *survey) selinuxTurnedOff() bool {
	config, err := s.host.ReadFile("/etc/selinux/config")
	s.ok(err, "selinux")
	if strings.EqualFold(parseAssignments(string(config))["SELINUX"], "disabled") {
		return true
	}
	return slices.Contains(strings.Fields(s.host.First("/proc/cmdline")), "selinux=0")
}

// secureBoot reads an EFI variable: four bytes of attributes, then its one byte.
func (s *survey) secureBoot() *facts.Switch {
	variable, err := s.host.ReadFile("/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c")
	if !s.ok(err, "secure_boot") || len(variable) != 5 || variable[4] > 1 {
		return nil
	}
	return &facts.Switch{Enabled: variable[4] == 1}
}
