// Package source reads the text of an inventory, and says where in it something is wrong.
package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the most bytes that one file, or one script's output, may have.
const MaxSize = 64 << 20

// Position is a line of a file. Line is 0 where a source has no lines.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Errorf describes a problem at p.
func (p Position) Errorf(format string, args ...any) *Problem {
	return &Problem{At: p, cause: fmt.Errorf(format, args...)}
}

// Wrap places err at p, unless it already has a place.
func (p Position) Wrap(err error) error {
	problem, ok := errors.AsType[*Problem](err)
	switch {
	case !ok:
		return &Problem{At: p, cause: err}
	case problem.At.File == "":
		return &Problem{At: p, cause: err, hint: problem.hint}
	default:
		return err
	}
}

// Problem is an error or a warning with its place and its hint.
type Problem struct {
	At    Position
	cause error
	hint  string
}

// Errorf describes a problem whose place only a caller knows.
func Errorf(format string, args ...any) *Problem { return Position{}.Errorf(format, args...) }

// WithHint sets the hint and returns p.
func (p *Problem) WithHint(format string, args ...any) *Problem {
	p.hint = fmt.Sprintf(format, args...)
	return p
}

func (p *Problem) Error() string {
	if p.At.File == "" {
		return p.cause.Error()
	}
	return p.At.String() + ": " + p.cause.Error()
}

// ErrorHint returns the hint, or "".
func (p *Problem) ErrorHint() string { return p.hint }

func (p *Problem) Unwrap() error { return p.cause }

// Read returns all of r as UTF-8. A byte-order mark chooses the encoding.
func Read(name string, r io.Reader) (string, error) {
	size := int64(MaxSize)
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			size = min(info.Size(), size)
		}
	}
	limited := &io.LimitedReader{R: r, N: MaxSize + 1}
	decoded := transform.NewReader(limited, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	var text strings.Builder
	// A long text gets all its room at once: growing by steps would leave twice its size in garbage.
	const short = 4 << 20
	_, err := io.CopyN(&text, decoded, short)
	if err == nil {
		text.Grow(int(max(0, size+1-short)))
		_, err = io.Copy(&text, decoded)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return "", FileError(name, err)
	}
	if limited.N == 0 {
		return "", Position{File: name}.Errorf("larger than the limit of %d MiB", MaxSize>>20).
			WithHint("split it into several files, and name their directory")
	}
	return text.String(), nil
}

// ReadFile is Read for the file at path.
func ReadFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", FileError(path, err)
	}
	defer file.Close()
	return Read(path, file)
}

// FileError reports a failure of the file system without the name of the system call.
func FileError(path string, err error) *Problem {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return &Problem{At: Position{File: path}, cause: err}
}

// Excerpt quotes the start of text for a message.
func Excerpt(text string) string {
	const longest = 80
	if len(text) > longest {
		return fmt.Sprintf("%.*q...", longest, text)
	}
	return strconv.Quote(text)
}
