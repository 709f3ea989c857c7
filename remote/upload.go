package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/pkg/sftp"

	"github.com/rivet-fleet/rivet-fleet/internal/await"
	"github.com/rivet-fleet/rivet-fleet/probe/binaries"
	"github.com/rivet-fleet/rivet-fleet/probe/wire"
	"github.com/rivet-fleet/rivet-fleet/remote/fault"
	"github.com/rivet-fleet/rivet-fleet/remote/transport"
)

// Upload says how a probe travels. The zero value is UploadAuto.
type Upload string

// The ways to upload.
const (
	// UploadAuto takes SFTP, but the session's input where SFTP fails, or where the host is not
	// nearby: that saves five round trips, and compressing there is worth the host's time.
	UploadAuto  Upload = "auto"
	UploadSFTP  Upload = "sftp"
	UploadStdin Upload = "stdin"
)

// sftpWrites limits the 32 KiB writes in flight. What the host has not yet stored piles up in
// sshd, which copies its whole buffer for each packet: a full window triples the host's work.
const sftpWrites = 12

// sftpPatience bounds the greeting of a subsystem, which may be anything that the host's configuration names.
const sftpPatience = 5 * time.Second

// fileTransfer is an SFTP session, or the reason that there is none.
type fileTransfer struct {
	session transport.Session
	client  *sftp.Client
	err     error
}

func (d *delivery) openSFTP(ctx context.Context) fileTransfer {
	// sftp.NewClient would leak its session on failure, and knows only Go's SSH.
	session, err := d.conn.Start(ctx, transport.Command{Subsystem: "sftp"})
	if err != nil {
		return fileTransfer{err: err}
	}
	go func() { _, _ = io.CopyN(io.Discard, session.Stderr(), wire.MaxChatterBytes) }()
	patience, cancel := context.WithTimeoutCause(ctx, sftpPatience, errors.New("the subsystem does not answer"))
	defer cancel()
	client, err := await.Call(patience, func() (*sftp.Client, error) {
		return sftp.NewClientPipe(session.Stdout(), session.Stdin(), sftp.UseConcurrentWrites(true), sftp.MaxConcurrentRequestsPerFile(sftpWrites))
	})
	return fileTransfer{session, client, err}
}

// Close does not wait for the host, as the client's own would. The client ends with its session.
func (f fileTransfer) Close() {
	if f.session != nil {
		f.session.Close()
	}
}

// write fills a file that the shell has made. It creates none: so a server that
// sees another root fails, and nothing reappears once the shell has tidied up.
func (f fileTransfer) write(path string, content []byte) error {
	if f.err != nil {
		return f.err
	}
	file, err := f.client.OpenFile(path, os.O_WRONLY)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

// upload is one probe on its way to the shell of a session.
type upload struct {
	*delivery
	session *session
	binary  binaries.Binary
	start   string
	files   fileTransfer
	// streamed is nil until the probe is put on the session's input, and closed once all of it has been taken.
	streamed chan struct{}
}

func (d *delivery) beginUpload(ctx context.Context, s *session, binary binaries.Binary, launch wire.Launch) *upload {
	u := &upload{delivery: d, session: s, binary: binary, start: start(launch), files: fileTransfer{err: errors.New("SFTP was not tried")}}
	if d.job.Upload == UploadSFTP || d.job.Upload != UploadStdin && d.conn.Nearby() {
		u.files = d.openSFTP(ctx)
	} else if !d.mayFindCached() {
		// The shell reads it when it has a place for it, which saves a round trip.
		u.stream(ctx, u.files.err)
	}
	return u
}

// finish has the shell start the probe, and returns the frame that follows.
func (u *upload) finish(ctx context.Context, to destination) (wire.Frame, error) {
	if u.files.err == nil {
		u.enter(ctx, fault.Upload, fmt.Sprintf("%d bytes over SFTP", len(u.binary.Plain)))
	}
	switch err := u.files.write(to.path, u.binary.Plain); {
	case err == nil:
		u.session.tell(u.start)
	case u.job.Upload == UploadSFTP:
		return wire.Frame{}, u.withoutSFTP(ctx, u.session, to, err)
	case u.streamed == nil:
		u.stream(ctx, err)
	}
	frame, err := u.session.frames.Next()
	if frame.Kind == wire.Begin && u.streamed != nil {
		<-u.streamed // Answers take the same way.
	}
	return frame, err
}

func (u *upload) stream(ctx context.Context, noSFTP error) {
	content := u.binary.Gzipped
	if u.lacksGzip {
		content = u.binary.Plain
	}
	u.enter(ctx, fault.Upload, fmt.Sprintf("%d bytes over the session's input (%.200v)", len(content), noSFTP))
	// One line, so that the shell has read all of it before any of the upload follows.
	u.session.tell(receive(len(content), !u.lacksGzip) + u.start)
	u.streamed = make(chan struct{})
	go func() {
		defer close(u.streamed)
		_, _ = u.session.Stdin().Write(content) // if the host cannot take it all, its next frame says why
	}()
}

// withoutSFTP explains the failure of the only way that the job allows.
func (d *delivery) withoutSFTP(ctx context.Context, s *session, to destination, err error) error {
	// If the shell does not answer either, the fault is the connection's.
	s.tell(giveUp)
	if _, err := s.frames.Next(); err != nil {
		return err
	}
	if _, refusedByServer := errors.AsType[*sftp.StatusError](err); refusedByServer {
		return d.abandon(ctx, to, "SFTP cannot write the file; the disk may be full")
	}
	return &fault.Error{
		Stage: fault.Upload, Cause: "SFTP does not work", Detail: fmt.Sprintf("%.200v", err), Err: err,
		Hint: "use --upload auto, which does without SFTP where it must",
	}
}
