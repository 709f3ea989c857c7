package gather

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/rivet-fleet/rivet-fleet/probe/child"
	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/reason"
)

// releaseFiles reads the files in which distributions name themselves. Any program may add one, so most give only their first line.
func (s *survey) releaseFiles() map[string]string {
	const longest = 4 << 10
	paths := []string{"/etc/coreos/update.conf"}
	for _, name := range s.list("/etc", "release_files") {
		if slices.Contains([]string{"-release", "_release", "-version", "_version"}, name[max(0, len(name)-len("-release")):]) {
			paths = append(paths, "/etc/"+name)
		}
	}
	if !s.host.Exists("/etc/os-release") {
		paths = append(paths, "/usr/lib/os-release")
	}
	files := map[string]string{}
	for _, path := range paths {
		if info, err := s.host.Stat(path); !s.ok(err, "release_files", path) || !info.Mode().IsRegular() {
			continue
		}
		text, err := s.host.Text(path)
		text = strings.TrimSpace(withoutEditorMarks(text))
		if !strings.HasSuffix(path, "/os-release") && path != "/etc/lsb-release" {
			text, _, _ = strings.Cut(text, "\n")
		}
		if len(text) > longest {
			s.gap("longer than 4 KiB, which is not supported", "release_files", path)
		} else if s.ok(err, "release_files", path) {
			files[path] = asText(text)
		}
	}
	return files
}

// askLSBRelease starts the program only where it knows more than os-release, since it is a slow script.
func (s *survey) askLSBRelease(ctx context.Context, system *facts.OS) {
	const program = "/usr/bin/lsb_release"
	system.LSBRelease = s.host.Exists(program)
	switch oldDebian := system.ID == "debian" && len(system.Version) == 1; {
	case !system.LSBRelease || system.Version != "" && !oldDebian:
	case s.host.Run == nil:
		s.gap(noPrograms, "lsb_version")
	default:
		said, err := s.host.Run(ctx, child.Command{Path: program, Args: []string{"-sr"}, Timeout: 2 * time.Second, MaxOutput: 256})
		if err != nil {
			s.gap("lsb_release: "+reason.Of(err), "lsb_version")
		} else {
			system.LSBVersion = asText(strings.TrimSpace(string(said)))
		}
	}
}
