package gather

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"iter"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
)

const (
	maxUsers   = 1000
	maxSSHKeys = 200
)

type account struct {
	name string
	facts.User
	// password is the second field of its line, which is x when the shadow file has it.
	password string
}

func collectUsers(_ context.Context, s *survey) (map[string]facts.User, error) {
	passwd, err := s.host.ReadFile("/etc/passwd")
	if err != nil {
		return nil, err
	}
	accounts := parsePasswd(string(passwd))
	memberOf := s.addGroups(accounts)
	if len(accounts)+len(memberOf) > maxUsers {
		s.gap(pastLimit(maxUsers, "accounts"))
		slices.SortStableFunc(accounts, func(a, b *account) int { return cmp.Compare(*a.UID, *b.UID) })
		accounts = accounts[:min(len(accounts), maxUsers)]
	}
	s.addPasswords(accounts)
	s.addSSHKeys(accounts)
	users := map[string]facts.User{}
	for _, a := range accounts {
		users[asText(a.name)] = a.User
	}
	others := slices.Sorted(maps.Keys(memberOf))
	for _, name := range others[:min(len(others), maxUsers-len(accounts))] {
		users[asText(name)] = facts.User{Groups: slices.Compact(slices.Sorted(slices.Values(memberOf[name])))}
	}
	return users, nil
}

// accountLines yields the fields of each line of a passwd, group or shadow file that has at least so many.
// Lines that start with + or - refer to NIS.
func accountLines(file string, atLeast int) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for line := range strings.Lines(file) {
			fields := strings.Split(strings.TrimSpace(line), ":")
			if len(fields) >= atLeast && fields[0] != "" && strings.IndexAny(fields[0], "#+-") != 0 && !yield(fields) {
				return
			}
		}
	}
}

func parseID(text string) (uint32, bool) {
	id, err := strconv.ParseUint(text, 10, 32)
	return uint32(id), err == nil
}

// parsePasswd keeps the first line of a name, and takes one that lacks its last fields, as the C library does.
func parsePasswd(file string) (accounts []*account) {
	seen := map[string]bool{}
	for fields := range accountLines(file, 4) {
		uid, uidOK := parseID(fields[2])
		gid, gidOK := parseID(fields[3])
		if uidOK && gidOK && !seen[fields[0]] {
			seen[fields[0]], fields = true, append(fields, "", "", "")
			accounts = append(accounts, &account{fields[0], facts.User{UID: &uid, GID: &gid, Home: fields[5], Shell: fields[6]}, fields[1]})
		}
	}
	return accounts
}

// idNames holds the first local name of each uid or gid.
type idNames map[uint32]string

func (s *survey) namesByID(file string) idNames {
	content, _ := s.host.ReadFile(file) // without it, numbers stand for the names
	names := idNames{}
	for fields := range accountLines(string(content), 3) {
		if id, ok := parseID(fields[2]); ok && names[id] == "" {
			names[id] = fields[0]
		}
	}
	return names
}

func (n idNames) of(id uint32) string { return cmp.Or(n[id], strconv.FormatUint(uint64(id), 10)) }

// addGroups returns the groups of each member who has none of the accounts.
func (s *survey) addGroups(accounts []*account) map[string][]string {
	file, err := s.host.ReadFile("/etc/group")
	if !s.ok(err, every, "groups") {
		return nil
	}
	memberOf := map[string][]string{}
	for fields := range accountLines(string(file), 4) {
		for member := range strings.SplitSeq(fields[3], ",") {
			member = strings.TrimSpace(member)
			memberOf[member] = append(memberOf[member], fields[0])
		}
	}
	primary := s.namesByID("/etc/group")
	for _, a := range accounts {
		a.Groups = slices.Compact(slices.Sorted(slices.Values(append(memberOf[a.name], primary.of(*a.GID)))))
		delete(memberOf, a.name)
	}
	delete(memberOf, "")
	return memberOf
}

func (s *survey) addPasswords(accounts []*account) {
	file, err := s.host.ReadFile("/etc/shadow")
	s.okEach(err, []string{every}, "password", "password_changed", "expires")
	const hash, changed, expires = 1, 2, 7
	shadowed := map[string][]string{}
	for fields := range accountLines(string(file), 2) {
		if shadowed[fields[0]] == nil {
			shadowed[fields[0]] = append(fields, make([]string, expires)...)
		}
	}
	for _, a := range accounts {
		switch fields := shadowed[a.name]; {
		case a.password != "x":
			a.Password = passwordState(a.password)
		case fields != nil:
			if a.Password, a.Expires = passwordState(fields[hash]), shadowDay(fields[expires]); a.Password == "set" {
				a.PasswordChanged = shadowDay(fields[changed])
			}
		case err == nil || absent(err):
			a.Password = "locked"
		}
	}
}

// shadowDay reads a number of days since 1970. An empty field and -1 are no day.
func shadowDay(field string) string {
	days, err := strconv.ParseUint(field, 10, 21) // more would pass the year 9999
	if err != nil {
		return ""
	}
	return time.Unix(int64(days)*24*60*60, 0).UTC().Format(time.DateOnly)
}

func passwordState(hash string) string {
	const shortestHash = 13
	switch {
	case hash == "":
		return "empty"
	case hash[0] == '!' || hash[0] == '*' || hash[0] != '$' && len(hash) < shortestHash:
		return "locked"
	}
	return "set"
}

func (s *survey) addSSHKeys(accounts []*account) {
	w, config := s.newWalker(), s.readSSHDConfig()
	noteGap := func(err error, name string) { s.okEach(err, []string{name}, "ssh_keys", "ssh_key_options_digest") }
	if config.global("authorizedkeysfile") == "" {
		noteGap(config.err, every) // what was not read may name other files
	}
	patterns := config.authorizedKeysFiles()
	for _, a := range accounts {
		tokens := strings.NewReplacer("%%", "%", "%h", a.Home, "%u", a.name, "%U", strconv.FormatUint(uint64(*a.UID), 10))
		var keys, options []string
		var failure error
		for _, pattern := range patterns {
			file := tokens.Replace(pattern)
			if !path.IsAbs(file) {
				file = a.Home + "/" + file
			}
			text, err := w.text(file)
			if err != nil && !absent(err) {
				failure = err
			}
			for fingerprint, option := range authorizedKeys(text) {
				if keys = append(keys, fingerprint); option != "" {
					options = append(options, fingerprint+" "+option)
				}
			}
		}
		slices.Sort(keys)
		slices.Sort(options)
		switch keys = slices.Compact(keys); {
		case failure != nil:
			noteGap(failure, a.name)
		case len(keys) > maxSSHKeys:
			noteGap(errors.New(pastLimit(maxSSHKeys, "keys")), a.name)
		default:
			a.SSHKeys, a.KeyOptions = keys, s.digest(strings.Join(options, "\n"))
		}
	}
}

// authorizedKeys yields the fingerprint and the options of each line "[options] type key [comment]".
func authorizedKeys(file string) iter.Seq2[string, string] {
	return func(yield func(fingerprint, options string) bool) {
		for line := range strings.Lines(file) {
			options, rest := cutWord(line)
			second, rest := cutWord(rest)
			third, _ := cutWord(rest)
			if strings.HasPrefix(options, "#") {
				continue
			}
			key := fingerprint(second)
			if key != "" {
				options = ""
			} else {
				key = fingerprint(third)
			}
			if key != "" && !yield(key, options) {
				return
			}
		}
	}
}

// fingerprint is empty for a word that is no key. A key starts with the length of its type's name, and that name.
func fingerprint(encoded string) string {
	key, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(key) <= 32 || binary.BigEndian.Uint32(key) >= 64 || !bytes.ContainsRune(key[4:12], '-') {
		return ""
	}
	sum := sha256.Sum256(key)
	return "SHA256:" + base64.RawStdEncoding.EncodeToString(sum[:])
}
