package host

import (
	"encoding/binary"
	"errors"
	"iter"
	"syscall"

	"golang.org/x/sys/unix"
)

// attributes yields the type and value of each struct rtattr.
func attributes(data []byte) iter.Seq2[uint16, []byte] {
	return func(yield func(uint16, []byte) bool) {
		for record := range records(data, unix.SizeofRtAttr) {
			if !yield(binary.NativeEndian.Uint16(record[2:])&^unix.NLA_F_NESTED, record[unix.SizeofRtAttr:]) {
				return
			}
		}
	}
}

// attribute is the value of one type among attributes, or nil.
func attribute(data []byte, wanted uint16) []byte {
	for kind, value := range attributes(data) {
		if kind == wanted {
			return value
		}
	}
	return nil
}

// number reads a value of 8, 16 or 32 bits. Any other is 0.
func number(value []byte) uint32 {
	switch len(value) {
	case 1:
		return uint32(value[0])
	case 2:
		return uint32(binary.NativeEndian.Uint16(value))
	case 4:
		return binary.NativeEndian.Uint32(value)
	}
	return 0
}

// records yields the aligned records in data, each of which starts with its 16-bit length.
func records(data []byte, header int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(data) >= header {
			length := int(binary.NativeEndian.Uint16(data))
			if length < header || length > len(data) || !yield(data[:length]) {
				return
			}
			data = data[min((length+3)&^3, len(data)):]
		}
	}
}

// A gatherer adds what one message holds to found, and says whether it wants more.
type gatherer[T any] func(found []T, message []byte) (_ []T, more bool)

// each gathers every message that parses.
func each[T any](parse func(message []byte) (T, bool)) gatherer[T] {
	return func(found []T, message []byte) ([]T, bool) {
		if entry, ok := parse(message); ok {
			found = append(found, entry)
		}
		return found, true
	}
}

var errInconsistent = errors.New("kept changing while it was read")

// dump asks the kernel for a table, and starts again if a change may have hidden an entry or a message did not fit.
// syscall.NetlinkRIB would neither notice that nor stop early.
func dump[T any](protocol int, request uint16, body []byte, gather gatherer[T]) ([]T, error) {
	return ask(protocol, request, unix.NLM_F_DUMP, body, gather)
}

func ask[T any](protocol int, request, flags uint16, body []byte, gather gatherer[T]) (found []T, err error) {
	question := binary.NativeEndian.AppendUint32(nil, uint32(unix.SizeofNlMsghdr+len(body)))
	question = binary.NativeEndian.AppendUint16(question, request)
	question = binary.NativeEndian.AppendUint16(question, unix.NLM_F_REQUEST|flags)
	question = append(append(question, make([]byte, 8)...), body...)

	reply := make([]byte, 8192)
	for range 10 {
		if found, err = dumpOnce(protocol, question, &reply, gather); !errors.Is(err, errInconsistent) {
			break
		}
	}
	return found, err
}

func dumpOnce[T any](protocol int, question []byte, reply *[]byte, gather gatherer[T]) (found []T, err error) {
	socket, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, protocol)
	if err != nil {
		return nil, err
	}
	defer unix.Close(socket)
	// From Linux 4.20 this makes the kernel send only the routing table that was asked for.
	_ = unix.SetsockoptInt(socket, unix.SOL_NETLINK, unix.NETLINK_GET_STRICT_CHK, 1)
	if err := unix.Sendto(socket, question, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return nil, err
	}

	for more := true; more; {
		n, err := uninterrupted(func() (int, error) {
			n, _, err := unix.Recvfrom(socket, *reply, unix.MSG_TRUNC)
			return n, err
		})
		if err != nil {
			return nil, err
		}
		if n > len(*reply) {
			*reply = make([]byte, 2*n)
			return nil, errInconsistent
		}
		messages, err := syscall.ParseNetlinkMessage((*reply)[:n])
		if err != nil {
			return nil, err
		}
		for i := 0; more && i < len(messages); i++ {
			switch message := messages[i]; {
			case message.Header.Flags&unix.NLM_F_DUMP_INTR != 0:
				return nil, errInconsistent
			case message.Header.Type == unix.NLMSG_DONE || message.Header.Type == unix.NLMSG_ERROR:
				return found, status(message.Data)
			default:
				found, more = gather(found, message.Data)
			}
		}
	}
	return found, nil
}

// status reads the negated error number that ends a dump.
func status(data []byte) error {
	if len(data) < 4 || int32(binary.NativeEndian.Uint32(data)) >= 0 {
		return nil
	}
	return syscall.Errno(-int32(binary.NativeEndian.Uint32(data)))
}
