package git

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// largestObject is how much of an object is kept. The tree of 200,000 files fits.
const largestObject = 16 << 20

// readAhead is how many files git is asked for before they are wanted. Asked for one at a time, it would take three times as long.
const readAhead = 64

// buffers takes back the content of a file that is closed.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

var errMissing = errors.New("this clone is partial or damaged, and lacks what is asked for")

// object has no kind if the repository lacks it.
type object struct {
	id, kind string
	content  *bytes.Buffer
}

// batch is a running git cat-file, which answers the names that it is sent in their order.
// Names travel on its standard input, where none can pass for an option.
type batch struct {
	mutex   sync.Mutex
	command func() *exec.Cmd
	cmd     *exec.Cmd
	names   io.WriteCloser
	answers *bufio.Reader
	err     error
	// sent is closed once all names so far are written.
	sent chan struct{}
	// asked lists the names whose answers are still to come, and early has the answers that came before they were wanted.
	asked []string
	early map[string]object
}

func startBatch(command func() *exec.Cmd) *batch {
	b := &batch{command: command, early: map[string]object{}}
	b.start()
	return b
}

// start leaves any error to the next reader.
func (b *batch) start() {
	cmd := b.command()
	names, inErr := cmd.StdinPipe()
	answers, outErr := cmd.StdoutPipe()
	b.cmd, b.names, b.answers, b.sent, b.err = cmd, names, bufio.NewReaderSize(answers, 128<<10), make(chan struct{}), nil
	if pipe, ok := answers.(*os.File); ok && runtime.GOOS == "linux" {
		// In the usual pipe, git could be only three snapshots ahead. A refusal costs nothing but time.
		const setPipeSize = 1031
		_, _ = unix.FcntlInt(pipe.Fd(), setPipeSize, 1<<20)
	}
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		b.err = failure(cmd, err)
	}
	close(b.sent)
}

// read returns an object. It also asks for those that will be wanted next.
func (b *batch) read(name string, next ...string) (object, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	found, isEarly := b.early[name]
	if !isEarly && !slices.Contains(b.asked, name) {
		b.ask(name)
	}
	b.ask(next...)
	// The content goes to one reader, who recycles it.
	defer delete(b.early, name)
	for answered := isEarly; !answered && b.err == nil; b.asked = b.asked[1:] {
		if len(b.early) > 5*readAhead {
			clear(b.early) // They were passed over.
		}
		found, b.err = b.answer()
		b.early[b.asked[0]], answered = found, b.asked[0] == name
		// In a partial clone, git ends at an object that it may not fetch. The others can still be read.
		if errors.Is(b.err, errMissing) {
			b.start()
			b.send(b.asked[1:])
		}
	}
	return found, b.err
}

func (b *batch) ask(names ...string) {
	b.asked = append(b.asked, names...)
	b.send(names)
}

// send does not wait for git to take the names, since git may be waiting for us to take its answers.
func (b *batch) send(names []string) {
	if len(names) == 0 || b.err != nil {
		return
	}
	earlier, sent, pipe := b.sent, make(chan struct{}), b.names
	b.sent = sent
	go func() {
		defer close(sent)
		<-earlier
		_, _ = io.WriteString(pipe, strings.Join(names, "\n")+"\n") // It fails only when git has ended, which the reading finds.
	}()
}

func (b *batch) answer() (_ object, err error) {
	defer func() {
		if err != nil {
			b.names.Close()
			_, _ = io.Copy(io.Discard, b.answers)
			err = failure(b.cmd, cmp.Or(b.cmd.Wait(), err))
		}
	}()
	line, err := b.answers.ReadString('\n')
	fields := strings.Fields(line)
	if err != nil || len(fields) != 3 || fields[2] == "missing" || fields[2] == "ambiguous" { // A name may have a space.
		return object{}, err
	}
	size, err := strconv.Atoi(fields[2])
	if err != nil {
		return object{}, err
	}
	content := buffers.Get().(*bytes.Buffer)
	content.Reset()
	content.Grow(min(size, largestObject) + bytes.MinRead)
	if _, err = io.CopyN(content, b.answers, int64(min(size, largestObject))); err == nil {
		_, err = b.answers.Discard(size - content.Len() + len("\n"))
	}
	return object{fields[0], fields[1], content}, err
}

func (r *Repository) read(id string, next ...string) (object, error) {
	found, err := r.objects().read(id, next...)
	if err == nil && found.kind == "" {
		err = errMissing
	}
	return found, err
}
