package dial

import (
	"bufio"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	greetingBytes = 200
	// The library reads the version line a byte at a time, and buffers what follows by itself.
	versionBufferBytes = 256
)

// stream joins two directions and a way to end both.
type stream struct {
	io.Reader
	io.Writer
	close func()
}

func (s stream) Close() error {
	s.close()
	return nil
}

// wire is a stream as the SSH library wants it. It keeps the server's first
// words, which the library discards, and notes every sign of life.
type wire struct {
	stream   io.ReadWriteCloser
	reader   *bufio.Reader
	greeted  func()
	greeting string
	reads    atomic.Int64
	closing  sync.Once
}

func newWire(stream io.ReadWriteCloser, greeted func()) *wire {
	return &wire{stream: stream, reader: bufio.NewReaderSize(stream, versionBufferBytes), greeted: greeted}
}

func (w *wire) Read(p []byte) (int, error) {
	if w.greeted != nil {
		if _, err := w.reader.Peek(1); err != nil {
			return 0, err
		}
		first, _ := w.reader.Peek(min(w.reader.Buffered(), greetingBytes))
		w.greeting = string(first)
		w.greeted()
		w.greeted = nil
	}
	defer w.reads.Add(1)
	return w.reader.Read(p)
}

func (w *wire) Write(p []byte) (int, error) { return w.stream.Write(p) }

func (w *wire) Close() (err error) {
	w.closing.Do(func() { err = w.stream.Close() })
	return err
}

func (*wire) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (*wire) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (*wire) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (*wire) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (*wire) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }
