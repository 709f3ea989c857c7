package custom

import (
	"io/fs"
	"os"
	"testing"

	"github.com/rivet-fleet/rivet-fleet/fixtures/need"
	"github.com/rivet-fleet/rivet-fleet/probe/wire"
)

func TestRootRunsOnlyWhatOthersCannotChange(t *testing.T) {
	need.Root(t)
	const loginUser, otherUser = 1000, 1001
	t.Setenv("SUDO_UID", "1000")
	for _, c := range []struct {
		path    string
		owner   int
		mode    fs.FileMode
		refused string
	}{
		{path: "facts/plain", owner: loginUser},
		{path: "facts", owner: loginUser},
		{path: "facts/data.json", owner: otherUser, mode: 0o777},
		{path: "facts/plain", owner: otherUser, refused: "facts/plain is owned by uid 1001"},
		{path: "facts/plain", mode: 0o775, refused: "facts/plain is writable by its group or by others (mode 0775)"},
		{path: "facts/plain", mode: 0o757, refused: "facts/plain is writable"},
		{path: "facts", owner: otherUser, refused: "facts is owned"},
		{path: "facts", mode: 0o777 | fs.ModeSticky, refused: "facts is writable"},
		{path: "links", mode: 0o777, refused: "links is writable"},
		{path: "shortcut", owner: otherUser, refused: "shortcut is owned"},
		{path: "bin", mode: 0o777, refused: "bin is writable"},
		{path: "bin/real", owner: otherUser, refused: "bin/real is owned"},
		{path: ".", mode: 0o777 | fs.ModeSticky},
		{path: ".", mode: 0o775, refused: "001 is writable"},
		{path: "..", owner: otherUser, refused: "is owned by uid 1001"},
		{path: "..", owner: otherUser, mode: 0o777 | fs.ModeSticky, refused: "is owned by uid 1001"},
		{path: "facts/plain", mode: 0o777 | fs.ModeSticky, refused: "facts/plain is writable"},
	} {
		t.Run(c.path, func(t *testing.T) {
			dir := files{
				"facts/plain*": sh("echo 1"), "facts/data.json": "2", "facts/linked@": "../links/hop",
				"links/hop@": "../shortcut/real", "shortcut@": "bin", "bin/real*": sh("echo 3"),
			}.write(t)
			must(t, os.Lchown(dir+"/"+c.path, c.owner, -1))
			if c.mode != 0 {
				must(t, os.Chmod(dir+"/"+c.path, c.mode))
			}
			found, err := collect(t.Context(), live(), wire.Request{FactsDir: dir + "/facts"})
			if c.refused != "" {
				wantFailure(t, err, "refused to run as root", c.refused)
				return
			}
			wantFacts(t, found, err, map[string]string{"plain": "executable 1", "data": "file 2", "linked": "executable 3"})
		})
	}
}

func TestOrdinaryUserRunsAnyExecutable(t *testing.T) {
	dir := files{"shared*": sh("echo 1")}.write(t)
	must(t, os.Chmod(dir+"/shared", 0o777))
	h := live()
	h.User.UID = 1000
	found, err := collect(t.Context(), h, wire.Request{FactsDir: dir})
	wantFacts(t, found, err, map[string]string{"shared": "executable 1"})
}
