package custom

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
	"github.com/rivet-fleet/rivet-fleet/probe/wire"
)

// file is the source of one fact.
type file struct {
	Fact
	base   string
	runBit bool
	// content is that of a pushed file.
	content []byte
}

func newFile(filePath string) *file {
	base := path.Base(filePath)
	return &file{base: base, Fact: Fact{
		Name:   strings.TrimSuffix(base, path.Ext(base)),
		Origin: facts.Origin{Kind: facts.FromFile, Path: filePath},
	}}
}

// String names the file in a message.
func (f *file) String() string {
	name := f.Origin.Path
	if !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return r < ' ' }) {
		name = strconv.Quote(name)
	}
	if f.Origin.Pushed {
		return "pushed file " + name
	}
	return name
}

// addDir adds the visible regular files of dir whose names end in suffix.
func (s *Set) addDir(dir, suffix string) error {
	names, err := s.host.List(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return s.failure(dir, unreadable(err))
	}
	for _, name := range names {
		if name[0] == '.' || !strings.HasSuffix(name, suffix) {
			continue
		}
		f := newFile(path.Join(dir, name))
		var wrong error
		switch info, err := s.host.Stat(f.Origin.Path); {
		case host.Missing(err):
			if _, err := s.host.Lstat(f.Origin.Path); err != nil {
				continue
			}
			wrong = trouble{"a symbolic link to nothing", "remove the link, or restore its target"}
		case err != nil:
			wrong = unreadable(err)
		case !info.Mode().IsRegular():
			continue
		default:
			f.runBit = info.Mode()&0o111 != 0
		}
		if err := s.judge(f, wrong); err != nil {
			return err
		}
		s.files = append(s.files, f)
	}
	return nil
}

func (s *Set) checkNames() error {
	taken := map[string]*file{}
	for _, f := range s.files {
		if !utf8.ValidString(f.base) {
			if err := s.judge(f, trouble{"the name is not UTF-8", "rename the file"}); err != nil {
				return err
			}
		}
		if first := taken[f.Name]; first != nil {
			clash := trouble{"both give the fact " + strconv.Quote(f.Name), "remove or rename one of the two"}
			if s.request.OnBrokenFact != wire.BrokenIsGap {
				return s.failure(first.String()+" and "+f.String(), clash)
			}
			f.Broken = first.String() + " and " + f.String() + " " + clash.what
			first.Broken = f.Broken
		}
		taken[f.Name] = f
	}
	return nil
}

func (s *Set) checkReserved(groups []string) error {
	for _, f := range s.files {
		if facts.Reserved(f.Name, groups) {
			return s.failure(f.String(), trouble{"the name " + strconv.Quote(f.Name) + " is reserved for a built-in fact", "rename the file"})
		}
	}
	return nil
}

// loadFile gives a data file its value, and checks that an executable is fit to run.
func (s *Set) loadFile(f *file) error {
	content, err := s.read(f)
	if err != nil && (!f.runBit || !errors.Is(err, fs.ErrPermission)) { // a binary needs no read permission
		return unreadable(err)
	}
	if err := checkScript(content, f.runBit); err != nil {
		return err
	}
	if !f.runBit || err == nil && s.isData(f, content) {
		return f.explain(s.accept(f, content))
	}
	f.Origin.Kind = facts.FromExecutable
	if f.Origin.Pushed || s.host.Run == nil || s.host.User == nil || s.host.User.UID != 0 {
		return nil
	}
	return checkOwners(s.host, f.Origin.Path)
}

// isData sees through a stray run bit: copies from Windows and from FAT volumes have it on everything.
func (s *Set) isData(f *file, content []byte) bool {
	if isScript(content) || isBinary(content) {
		return false
	}
	_, err := s.decoder.decode(content)
	return err == nil || f.extension() == ".json"
}

func (f *file) extension() string { return strings.ToLower(path.Ext(f.base)) }

// explain gives a file that is not JSON the hint that its extension suggests.
func (f *file) explain(err error) error {
	if !errors.Is(err, errNotJSON) {
		return err
	}
	switch f.extension() {
	case ".sh", ".bash", ".py", ".rb", ".pl":
		return trouble{err.Error() + "; it lacks its run bit, so it was read as data", "start the script with a #! line, and chmod +x it"}
	case ".yaml", ".yml", ".ini", ".toml":
		return trouble{err.Error(), "write it as JSON, which every data file is read as, whatever its extension"}
	case ".md", ".txt", ".bak", ".orig":
		return trouble{err.Error(), "every visible file there is a fact: move this one away, or start its name with a dot"}
	case ".fact":
		return trouble{err.Error(), "make it JSON or, for Ansible, INI with a [section]; a script needs a #! line and chmod +x"}
	}
	return err
}

// read stops one byte past the limit.
func (s *Set) read(f *file) ([]byte, error) {
	if f.Origin.Pushed {
		return f.content, nil
	}
	opened, err := s.host.Open(f.Origin.Path)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return io.ReadAll(io.LimitReader(opened, facts.MaxSnapshotBytes+1))
}

func isScript(content []byte) bool { return bytes.HasPrefix(content, []byte("#!")) }
func isBinary(content []byte) bool { return bytes.HasPrefix(content, []byte("\x7fELF")) }

// checkScript names the mistakes that the kernel would report as a missing file or a bad format.
func checkScript(content []byte, runBit bool) error {
	const longestFirstLine = 512 // the kernel reads 256 bytes of it
	start := content[:min(len(content), longestFirstLine)]
	text := toUTF8(start)
	firstLine, _, _ := bytes.Cut(text, []byte("\n"))
	switch {
	case !isScript(text) && !isBinary(start):
		return nil
	case !runBit:
		return trouble{"a program that is not executable: it lacks its run bit", "chmod +x the file"}
	case isBinary(start):
		return nil
	case !isScript(start):
		return trouble{"a byte-order mark comes before its #! line", "save the script as UTF-8 with no byte-order mark"}
	case bytes.ContainsRune(firstLine, '\r'):
		return trouble{"its first line ends in a carriage return (CRLF, Windows line endings)", "save the script with LF line endings, as dos2unix does"}
	}
	return nil
}
