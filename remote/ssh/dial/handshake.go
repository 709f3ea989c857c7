package dial

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/rivet-fleet/rivet-fleet/remote/fault"
	"github.com/rivet-fleet/rivet-fleet/remote/ssh/hostkeys"
	"github.com/rivet-fleet/rivet-fleet/remote/ssh/login"
)

// handshake connects and logs in with Go's SSH.
func (a *attempt) handshake() (*conn, error) {
	keys, err := a.dialer.hostKeys.Host(a.hop.Settings)
	if err != nil {
		return nil, err
	}
	algorithms := a.hop.Algorithms
	// The library would take an empty list to mean its own defaults.
	if min(len(algorithms.KeyExchanges), len(algorithms.Ciphers), len(algorithms.MACs), len(algorithms.HostKeys)) == 0 {
		return nil, needsOpenSSH("the algorithms that ssh_config permits")
	}
	config := &ssh.ClientConfig{
		Config:            ssh.Config{KeyExchanges: algorithms.KeyExchanges, Ciphers: algorithms.Ciphers, MACs: algorithms.MACs},
		User:              a.hop.User,
		HostKeyAlgorithms: keys.Algorithms(),
		HostKeyCallback:   func(_ string, _ net.Addr, key ssh.PublicKey) error { return a.verify(keys, key) },
		AuthCallback:      a.authenticate,
	}

	a.enter(fault.Connect, a.where())
	raw, err := a.open()
	if err != nil {
		return nil, a.explain(err, nil)
	}
	c := &conn{dialer: a.dialer, overTCP: kernelRoundTrip(raw)}
	a.enter(fault.Handshake, "")
	w := newWire(raw, a.greeted)
	hangUp := func() { w.Close() }
	// The library has neither deadlines nor contexts. Closing the connection stands in for both.
	keep := context.AfterFunc(a.ctx, hangUp)
	client, channels, requests, err := ssh.NewClientConn(w, a.hop.address(), config)
	if err != nil {
		keep()
		return nil, a.explain(err, w)
	}
	c.serve(client, channels, requests, hangUp)
	if !keep() {
		return nil, a.interrupted()
	}
	a.login.Succeeded()
	c.keepAlive(w, a.hop)
	return c, nil
}

func (a *attempt) open() (io.ReadWriteCloser, error) {
	switch {
	case a.via != nil:
		return a.via.tunnel(a.ctx, a.hop)
	case a.hop.ProxyCommand != "":
		return a.dialer.startProxy(a.hop)
	}
	// Go sets TCP_NODELAY, and SSH has keepalives of its own.
	conn, err := (&net.Dialer{KeepAlive: -1}).DialContext(a.ctx, a.hop.Network, a.hop.address())
	if err != nil {
		return nil, err
	}
	return withPromptAcks(conn.(*net.TCPConn)), nil
}

// greeted is called on the server's first bytes.
func (a *attempt) greeted() {
	a.turn.progress(false)
	if a.hop.ProxyCommand != "" {
		a.turn.leave() // Whatever the command had to log in to is behind it.
	}
}

func (a *attempt) verify(keys *hostkeys.Host, key ssh.PublicKey) (err error) {
	if a.stage != fault.Handshake {
		return errors.New("the host key changed during the connection")
	}
	a.turn.progress(false)
	a.enter(fault.HostKey, key.Type()+" "+ssh.FingerprintSHA256(key))
	if a.trust, err = keys.Verify(key); err != nil {
		return err
	}
	if a.trust == hostkeys.Changed {
		a.login.WithholdSecrets()
	}
	a.enter(fault.Login, "as "+a.hop.User)
	return nil
}

func (a *attempt) authenticate(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	a.turn.progress(false)
	return a.login.Next(state)
}

// explain takes the wire of a connection that was opened, and otherwise nil.
func (a *attempt) explain(err error, w *wire) error {
	if a.ctx.Err() != nil {
		return a.interrupted()
	}
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	if w != nil {
		return a.explainHandshake(err, w)
	}
	if _, refused := errors.AsType[*ssh.OpenChannelError](err); a.via != nil && !refused {
		a.via.Close()
		return bastionLost(a.where())
	}
	return unreachable(a.where(), err.Error(), err)
}

func (a *attempt) explainHandshake(err error, w *wire) error {
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return noCommonAlgorithm(mismatch.What + ": the server offers " + strings.Join(mismatch.RequestedAlgorithms, ","))
	}
	text, greeting := strings.TrimPrefix(err.Error(), "ssh: handshake failed: "), w.greeting
	switch {
	case errors.Is(err, hostkeys.ErrWrongType):
		return err
	case strings.Contains(strings.ToLower(text), "too many authentication"):
		return login.TooManyKeys("as " + a.hop.User)
	case a.login.HasOffered():
		return hungUpOnLogin(a.where(), a.login.Redact(text))
	case greeting != "" && !strings.Contains(greeting, "SSH-") && !saysBusy(greeting):
		return notSSH(a.where(), greeting)
	case !isHangUp(err):
		return &fault.Error{
			Stage: a.stage, Cause: "SSH protocol error", Detail: a.where() + ": " + excerpt(text), Err: err,
			Hint: "see whether ssh -v HOST works; if so, use --transport openssh",
		}
	}
	if p, ok := w.stream.(*proxy); ok && greeting == "" {
		return proxyFailed(p.lastWords())
	}
	return droppedEarly(a.where(), saysBusy(greeting))
}
