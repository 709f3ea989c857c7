package hostname

import (
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/rivet-fleet/rivet-fleet/inventory/source"
)

// maxLength is the most bytes in a name.
const maxLength = 1024

// Target is the parts of [USER@]HOST[:PORT]. Those left out are zero.
type Target struct {
	User string
	Host string
	Port int
}

// ParseTarget splits text. The host may have ranges; an IPv6 address needs brackets to take a port.
func ParseTarget(text string) (Target, error) {
	if err := Check(text); err != nil {
		return Target{}, err
	}
	t := Target{Host: text}
	at := strings.LastIndexByte(text, '@')
	if at >= 0 {
		t.User, t.Host = text[:at], text[at+1:]
	}
	if strings.Contains(t.User, ":") {
		// The text stays out of the message: it has a password in it.
		return Target{}, source.Errorf("a host is written as USER:PASSWORD@HOST").WithHint("set ansible_password instead")
	}
	host, port := cutPort(t.Host)
	if t.Host = host; port != "" {
		n, err := strconv.ParseUint(port, 10, 16)
		if t.Port = int(n); err != nil || n == 0 {
			return Target{}, source.Errorf("the port in %s is not from 1 to 65535", source.Excerpt(text))
		}
	}
	if at == 0 || t.Host == "" {
		return Target{}, source.Errorf("%s is not a host", source.Excerpt(text)).WithHint("write [USER@]HOST[:PORT]")
	}
	return t, nil
}

func cutPort(text string) (host, port string) {
	colon := strings.LastIndexByte(text, ':')
	if colon < 0 {
		return text, ""
	}
	host, port = text[:colon], text[colon+1:]
	if port == "" || strings.Trim(port, "0123456789") != "" {
		host, port = text, ""
	}
	if inner, ok := strings.CutPrefix(host, "["); ok && strings.HasSuffix(inner, "]") {
		inner = strings.TrimSuffix(inner, "]")
		if plain := withoutRanges(inner); isIP(plain) || port != "" && !strings.ContainsAny(plain, ":[]") {
			return inner, port
		}
	}
	if strings.Contains(withoutRanges(host), ":") {
		return text, ""
	}
	return host, port
}

var brackets = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[[^\]]*\]`) })

// withoutRanges puts a 0 in place of each range.
func withoutRanges(text string) string { return brackets().ReplaceAllLiteralString(text, "0") }

func isIP(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

// IsAddress reports whether text is one IP address or DNS name, with or without ranges and a port.
func IsAddress(text string) bool {
	host, _ := cutPort(text)
	host = withoutRanges(host)
	return isIP(host) || !strings.ContainsFunc(host, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r)
	})
}

// Check refuses text that cannot be the name of a host or a group.
func Check(name string) error {
	switch {
	case strings.TrimSpace(name) == "":
		return source.Errorf("a name is empty")
	case len(name) > maxLength:
		return source.Errorf("the name %s is longer than the limit of %d bytes", source.Excerpt(name), maxLength)
	case !strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r > '~' }): // One pass settles most names.
	case strings.ContainsFunc(name, func(r rune) bool { return r == utf8.RuneError || r == 0 }):
		return source.Errorf("the name %s is not UTF-8 text", source.Excerpt(name)).WithHint("save the file as UTF-8")
	case strings.ContainsFunc(name, unicode.IsControl):
		return source.Errorf("the name %s has a control character in it", source.Excerpt(name))
	}
	return nil
}
