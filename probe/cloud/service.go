package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/rivet-fleet/rivet-fleet/probe/host"
)

const (
	// linkLocalURL is where all three providers serve their metadata.
	linkLocalURL = "http://169.254.169.254"

	requestTimeout = time.Second
	totalTimeout   = 5 * time.Second
	retryPause     = 250 * time.Millisecond
)

// These stand in for the network's errors, whose text has ports that change from run to run.
var (
	errUnreachable = errors.New("cannot connect")
	errNoAnswer    = errors.New("no answer in time")
)

// statusError is a reply other than 200. Redirects are among them.
type statusError int

const errNotFound statusError = 404

func (s statusError) Error() string { return "HTTP status " + strconv.Itoa(int(s)) }

// ParseURL checks the address of a stand-in for the metadata service.
func ParseURL(text string) (*url.URL, error) {
	base, err := url.Parse(text)
	if err != nil || base.Scheme != "http" || base.Hostname() == "" || base.User != nil || base.RawQuery != "" {
		return nil, errors.New("the metadata URL must look like http://HOST[:PORT][/PATH]")
	}
	return base, nil
}

// service speaks to one address over plain connections, so no proxy or redirect can lead elsewhere.
type service struct {
	dial host.DialFunc
	base *url.URL
}

// ask returns a reply of status 200. It tries once more when the service is busy.
func (s service) ask(ctx context.Context, method, path, header string) (reply, error) {
	r, err := s.exchange(ctx, method, path, header)
	if err == nil && (r.status == 429 || r.status == 500 || r.status == 503) {
		select {
		case <-ctx.Done():
		case <-time.After(retryPause):
			r, err = s.exchange(ctx, method, path, header)
		}
	}
	if err == nil && r.status != 200 {
		err = statusError(r.status)
	}
	return r, err
}

func (s service) exchange(ctx context.Context, method, path, header string) (reply, error) {
	if ctx.Err() != nil {
		return reply{}, errNoAnswer
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	conn, err := s.dial(ctx, "tcp", net.JoinHostPort(s.base.Hostname(), cmp.Or(s.base.Port(), "80")))
	if err != nil {
		return reply{}, errUnreachable
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	if method == "PUT" {
		header += "\r\nContent-Length: 0"
	}
	request := fmt.Sprintf("%s %s%s HTTP/1.1\r\nHost: %s\r\nUser-Agent: rivet-fleet\r\nConnection: close\r\n%s\r\n\r\n",
		method, strings.TrimSuffix(s.base.EscapedPath(), "/"), path, s.base.Host, header)
	var r reply
	if _, err = io.WriteString(conn, request); err == nil {
		r, err = readReply(conn)
	}
	switch {
	case err == nil:
		return r, nil
	case ctx.Err() != nil:
		return reply{}, errNoAnswer
	default:
		return reply{}, errBadReply
	}
}
