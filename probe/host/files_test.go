package host_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rivet-fleet/rivet-fleet/probe/host"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestLinksLeadWhereTheyWouldOnTheMachine(t *testing.T) {
	outside := t.TempDir()
	root := filepath.Join(outside, "root")
	check(t,
		os.MkdirAll(root+"/usr/lib", 0o755),
		os.MkdirAll(root+"/etc", 0o755),
		os.WriteFile(outside+"/file", []byte("outside"), 0o644),
		os.WriteFile(root+"/file", []byte("top"), 0o644),
		os.WriteFile(root+"/usr/file", []byte("usr"), 0o644),
		os.WriteFile(root+"/etc/hostname", []byte("# set by hand\r\nweb-1\r\n"), 0o644),
		os.Symlink("/usr/file", root+"/etc/absolute"),
		os.Symlink("../../file", root+"/etc/climbing"),
		os.Symlink(outside+"/file", root+"/etc/escaping"),
		os.Symlink("usr/lib", root+"/lib"),
		os.Symlink("loop", root+"/loop"),
		syscall.Mkfifo(root+"/fifo", 0o644),
	)
	h, err := host.Rooted(root)
	check(t, err)

	for path, want := range map[string]string{"/etc/absolute": "usr", "/etc/climbing": "top", "/lib/../file": "usr", "/../file": "top"} {
		if got, err := h.Value(path); got != want {
			t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
		}
	}
	for path, missing := range map[string]bool{"/etc/escaping": true, "/file/below": true, "/loop": false, "/fifo": false} {
		_, err := h.ReadFile(path)
		if err == nil || host.Missing(err) != missing || !strings.HasPrefix(err.Error(), "open "+path+":") {
			t.Errorf("%s: got %v", path, err)
		}
	}
	if h.Uname != (host.Uname{Hostname: "web-1"}) || h.Run != nil || h.MetadataDialer("") != nil {
		t.Errorf("this machine shows through: %+v", h)
	}
}

func TestLiveFiles(t *testing.T) {
	dir, h := t.TempDir(), host.Live(host.Options{})
	long := strings.Repeat("0123456789abcdef", 8)
	check(t,
		os.WriteFile(dir+"/full", []byte(long), 0o644),
		os.WriteFile(dir+"/long", []byte(long+long+" \n\x00"), 0o644),
		os.WriteFile(dir+"/huge", nil, 0o644),
		os.Truncate(dir+"/huge", 1<<30),
		syscall.Mkfifo(dir+"/fifo", 0o644),
	)
	for name, want := range map[string]string{"full": long, "long": long + long, "fifo": ""} {
		if got, err := h.Value(dir + "/" + name); got != want || err != nil {
			t.Errorf("%s holds %q (%v)", name, got, err)
		}
	}
	if _, err := h.ReadFile(dir + "/huge"); !errors.Is(err, syscall.EFBIG) {
		t.Errorf("a file past the limit gives %v", err)
	}
	if names, err := h.List(dir); !slices.Equal(names, []string{"fifo", "full", "huge", "long"}) {
		t.Errorf("listed %v (%v)", names, err)
	}
	for _, size := range []int{0, 16<<10 - 1, 16 << 10, 16<<10 + 1, 100_000} {
		want := strings.Repeat(long, 1000)[:size]
		check(t, os.WriteFile(dir+"/full", []byte(want), 0o644))
		if got, err := h.Text(dir + "/full"); got != want || err != nil {
			t.Errorf("a file of %d bytes gives %d (%v)", size, len(got), err)
		}
	}
}

func TestInReadsTheSameFiles(t *testing.T) {
	dir := t.TempDir()
	check(t, os.MkdirAll(dir+"/a/b", 0o755), os.WriteFile(dir+"/a/b/file", []byte("below"), 0o644), os.WriteFile(dir+"/ab", []byte("beside"), 0o644))
	for _, near := range []string{"/a/", "/missing/"} {
		h, done := host.Live(host.Options{}).In(dir + near)
		for name, want := range map[string]string{"/a/b/file": "below", "/ab": "beside", "/a/../ab": "beside"} {
			if got, err := h.Value(dir + name); got != want {
				t.Errorf("in %s, %s holds %q (%v)", near, name, got, err)
			}
		}
		if names, err := h.List(dir + "/a/"); !slices.Equal(names, []string{"b"}) {
			t.Errorf("in %s, listed %v (%v)", near, names, err)
		}
		done()
	}
}
