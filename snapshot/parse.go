package snapshot

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/goccy/go-json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
)

// ErrTooLarge refuses input past the limit of a snapshot.
var ErrTooLarge = errors.New("larger than 1 MiB, the limit for a snapshot")

// ErrNewerFormat refuses a sound snapshot that this release cannot read.
var ErrNewerFormat = errors.New("upgrade it")

// Parse reads a snapshot, one with no facts, or a bare target. It keeps no reference to data.
// The whole text is validated, but values are decoded only when they are asked for.
func Parse(data []byte) (*Snapshot, error) { return parse(data, copyOf, new(jsontext.Decoder), nil) }

// largestFile is a snapshot at its limit, saved again as UTF-16 with CRLF.
const largestFile = 4*facts.MaxSnapshotBytes + 2

// usualGroups is room for the built-in groups and a few custom facts.
const usualGroups = 24

// Reader reads one snapshot after another, and is quicker at it than Parse.
type Reader struct {
	file    bytes.Buffer
	decoder jsontext.Decoder
	recent  recentGroups
}

// Read is Parse for the content of a file.
func (p *Reader) Read(file io.Reader) (*Snapshot, error) { return p.read(file, copyOf) }

// Borrow is Read without a copy of the text, which spares a quick question a fifth of its time.
// The next use of p overwrites the snapshot, and every string and Value that came from it and was not cloned.
func (p *Reader) Borrow(file io.Reader) (*Snapshot, error) { return p.read(file, viewOf) }

func copyOf(data []byte) string { return string(data) }
func viewOf(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

func (p *Reader) read(file io.Reader, textOf func([]byte) string) (*Snapshot, error) {
	p.file.Reset()
	if _, err := p.file.ReadFrom(io.LimitReader(file, largestFile+1)); err != nil {
		return nil, err
	}
	return parse(p.file.Bytes(), textOf, &p.decoder, &p.recent)
}

func parse(data []byte, textOf func([]byte) string, decoder *jsontext.Decoder, recent *recentGroups) (_ *Snapshot, err error) {
	if len(data) > largestFile {
		return nil, ErrTooLarge
	}
	// A byte order mark starts outside ASCII, and JSON within it, so most files are spared a copy.
	if len(data) > 0 && data[0] >= utf8.RuneSelf {
		if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
			return nil, err
		}
	}
	if len(data) > facts.MaxSnapshotBytes && len(data)-bytes.Count(data, []byte("\r")) > facts.MaxSnapshotBytes {
		return nil, ErrTooLarge
	}
	in := indexer{text: textOf(data), decoder: decoder}
	if recent != nil {
		data, in.cuts = recent.shorten(data, in.text)
	}
	decoder.Reset(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true))
	snap, err := in.snapshot()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, in.explain(syntax)
	} else if err != nil {
		return nil, err
	}
	if format := snap.group(facts.ProvenanceName).Field("format"); format.Int() > facts.Format {
		return nil, fmt.Errorf("written in format %s by a newer rivet-fleet, and this release reads format %d: %w", format, facts.Format, ErrNewerFormat)
	}
	return snap, nil
}

// indexer finds the top two levels of a snapshot in the one pass that validates it.
type indexer struct {
	text string
	// decoder reads the text without its cuts.
	decoder *jsontext.Decoder
	cuts    []cut
	// passed is the last cut that lies behind, and leftOut the bytes that all of those have saved.
	passed  members
	leftOut int
}

// offset turns one of the decoder into one in the text. The decoder only goes on, and so must the offsets.
func (in *indexer) offset(read int64) int {
	for ; len(in.cuts) > 0 && in.cuts[0].at < int(read); in.cuts = in.cuts[1:] {
		in.passed = in.cuts[0].members
		in.leftOut += len(in.passed.text) - len(emptied)
	}
	return int(read) + in.leftOut
}

func (in *indexer) snapshot() (*Snapshot, error) {
	if strings.TrimSpace(in.text) == "" {
		return nil, errors.New("the file is empty")
	}
	snap := &Snapshot{text: in.text, groups: make([]group, 0, usualGroups)}
	whole, err := in.object(func(key string) (err error) {
		switch key {
		case factsKey:
			snap.Facts, err = in.object(func(name string) error {
				value, err := in.value()
				found := group{name: name, value: value}
				if strings.TrimPrefix(value.Raw, "{") == in.passed.text {
					found.members = in.passed
				}
				snap.groups = append(snap.groups, found)
				return err
			})
		case facts.TargetName:
			snap.Target, err = in.value()
		case collectedAtKey:
			snap.collectedAt, err = in.value()
		default:
			_, err = in.value()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if end := in.decoder.InputOffset(); strings.TrimSpace(in.text[in.offset(end):]) != "" {
		return nil, in.explain(&jsontext.SyntacticError{ByteOffset: end, Err: errors.New("more text follows the snapshot")})
	}
	if !snap.Target.Exists() && (whole.Field("distribution").Exists() || whole.Field("machine_id").Exists()) {
		snap.Target = whole
	}
	return snap, snap.checkShape()
}

// object calls member to read the value of each key. It reads anything else as a plain value.
func (in *indexer) object(member func(key string) error) (Value, error) {
	if in.decoder.PeekKind() != '{' {
		return in.value()
	}
	if _, err := in.decoder.ReadToken(); err != nil {
		return Value{}, err
	}
	start := in.offset(in.decoder.InputOffset() - 1)
	for in.decoder.PeekKind() != '}' {
		key, err := in.value()
		if err == nil {
			err = member(key.Str)
		}
		if err != nil {
			return Value{}, err
		}
	}
	_, err := in.decoder.ReadToken()
	return ParseValue(in.text[start:in.offset(in.decoder.InputOffset())]), err
}

func (in *indexer) value() (Value, error) {
	raw, err := in.decoder.ReadValue()
	end := in.decoder.InputOffset()
	start := in.offset(end - int64(len(raw)))
	return ParseValue(in.text[start:in.offset(end)]), err
}

func (in *indexer) explain(syntax *jsontext.SyntacticError) error {
	if errors.Is(syntax, io.ErrUnexpectedEOF) {
		return errors.New("invalid JSON: the file is cut short")
	}
	line := 1 + strings.Count(in.text[:min(in.offset(syntax.ByteOffset), len(in.text))], "\n")
	return fmt.Errorf("invalid JSON on line %d: %w", line, syntax.Err)
}

func (s *Snapshot) checkShape() error {
	switch {
	case !s.Target.IsObject() && (s.Target.Exists() || !s.Facts.IsObject()):
		return errors.New(`not a snapshot: it has no "target" object`)
	case s.Facts.Exists() && !s.Facts.IsObject():
		return errors.New(`not a snapshot: "facts" is not an object`)
	case s.collectedAt.Exists() && !s.collectedAt.IsNumber():
		return errors.New(`not a snapshot: "collected_at_ms" is not a number`)
	default:
		return nil
	}
}
