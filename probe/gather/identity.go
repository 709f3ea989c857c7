package gather

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
	"github.com/rivet-fleet/rivet-fleet/probe/reason"
	"github.com/rivet-fleet/rivet-fleet/probe/wire"
)

func collectIdentity(_ context.Context, s *survey) (facts.Identity, error) {
	machineID, err := s.hashedMachineID()
	identity := facts.Identity{MachineID: machineID}
	if user := s.host.User; user != nil {
		identity.UID, identity.GID, identity.Privileged = &user.UID, &user.GID, new(user.UID == 0)
		identity.User, identity.Group = s.accountName("/etc/passwd", user.UID, "user"), s.accountName("/etc/group", user.GID, "group")
	}
	return identity, err
}

// accountName finds the first name for an id in a passwd or group file.
func (s *survey) accountName(file string, id uint32, key string) string {
	text, err := s.host.Text(file)
	s.ok(err, key)
	for fields := range accountLines(text, 3) {
		if found, ok := parseID(fields[2]); ok && found == id {
			return fields[0]
		}
	}
	return ""
}

func (s *shared) hashedMachineID() (string, error) {
	id, err := s.rawMachineID()
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:]), nil
}

// readMachineID refuses a placeholder, which would give many hosts one identity.
func readMachineID(h *host.Host) (string, error) {
	const (
		file     = "/etc/machine-id"
		fallback = "/var/lib/dbus/machine-id"
	)
	id, err := h.Value(file)
	if err != nil && !host.Missing(err) {
		// The fallback may differ, and the identity must not depend on who asks.
		return "", noMachineID(file+": "+reason.Of(err), unreadableHint(err, file, "check that it is a regular file, on a file system that answers"))
	}
	usable := id
	if !isMachineID(id) {
		usable, _ = h.Value(fallback)
	}
	if isMachineID(usable) {
		return usable, nil
	}

	problem := "does not hold 32 hexadecimal digits that are not all zero"
	switch {
	case err != nil:
		problem = "is missing"
	case id == "":
		problem = "is empty"
	case id == "uninitialized":
		problem = "is uninitialized"
	}
	return "", noMachineID(file+" "+problem+", and "+fallback+" offers no id",
		"as root on the host, run systemd-machine-id-setup, or: tr -d - </proc/sys/kernel/random/uuid >"+file)
}

func isMachineID(id string) bool {
	_, err := hex.DecodeString(id)
	return err == nil && len(id) == 32 && strings.Trim(id, "0") != ""
}

func noMachineID(detail, hint string) error {
	return &wire.Failure{Cause: "no machine identity", Detail: detail, Hint: hint}
}
