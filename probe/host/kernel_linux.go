package host

import "golang.org/x/sys/unix"

func (h *Host) addKernelCalls() {
	h.Statfs, h.ClockSynchronized, h.TCPListeners = statfs, clockSynchronized, tcpListeners
	h.Links, h.Addresses, h.Routes, h.Firmware = links, addresses, routes, firmware
	h.PolicyRouted = policyRouted
}

func statfs(path string) (Space, error) {
	var s unix.Statfs_t
	_, err := uninterrupted(func() (int, error) { return 0, unix.Statfs(path, &s) })
	return Space{
		BlockSize: uint64(s.Bsize), FragmentSize: uint64(s.Frsize),
		Blocks: s.Blocks, Free: s.Bfree, Available: s.Bavail, Inodes: s.Files, FreeInodes: s.Ffree,
	}, err
}

// clockSynchronized goes by the bound on the clock's error, which grows to 16 s unless a service lowers it.
// STA_UNSYNC would mislead: chrony leaves it set, to keep the kernel away from the hardware clock.
func clockSynchronized() (bool, error) {
	var clock unix.Timex
	_, err := unix.Adjtimex(&clock)
	return clock.Maxerror < 16_000_000, err
}

func firmware(link string) (string, error) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	defer unix.Close(socket)
	info, err := unix.IoctlGetEthtoolDrvinfo(socket, link)
	if err != nil {
		return "", err
	}
	return unix.ByteSliceToString(info.Fw_version[:]), nil
}
