package gather

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
)

const maxSudoersLines = 2000

type sudoersReader struct {
	*survey
	walker *walker
	read   map[string]bool
	rules  map[string]facts.SudoRule
	lines  int
}

func collectSudoers(_ context.Context, s *survey) (map[string]facts.SudoRule, error) {
	r := &sudoersReader{survey: s, walker: s.newWalker(), read: map[string]bool{}, rules: map[string]facts.SudoRule{}}
	if _, err := s.host.Lstat("/etc/sudoers"); host.Missing(err) {
		r.addFile("/usr/etc/sudoers")
	}
	r.addFile("/etc/sudoers")
	return r.rules, nil
}

func (r *sudoersReader) addFile(file string) {
	if r.read[file] {
		return
	}
	r.read[file] = true
	text, err := r.walker.text(file)
	r.gapIn(file, err)
	for _, line := range sudoersLines(text) {
		keyword, operand, _ := strings.Cut(line, " ")
		switch keyword {
		case "#include", "@include":
			r.addFile(r.included(file, operand))
		case "#includedir", "@includedir":
			dir := r.included(file, operand)
			names, err := r.walker.list(dir)
			r.gapIn(dir, err)
			for _, name := range names {
				if !strings.Contains(name, ".") && !strings.HasSuffix(name, "~") {
					r.addFile(path.Join(dir, name))
				}
			}
		default:
			r.addLine(file, keyword, line)
		}
	}
}

func (r *sudoersReader) included(from, operand string) string {
	name, _ := cutWord(operand)
	hostname, _, _ := strings.Cut(r.host.Uname.Hostname, ".")
	if name = strings.NewReplacer("%h", hostname, `\ `, " ").Replace(unquoteWord(name)); path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(path.Dir(from), name)
}

func (r *sudoersReader) addLine(file, keyword, line string) {
	rule, shown := facts.SudoRule{Kind: "rule", File: asText(file)}, line
	if strings.HasSuffix(keyword, "_Alias") {
		rule.Kind = "alias"
	}
	switch {
	case strings.HasPrefix(keyword, "Defaults"):
		rule.Kind, shown = "defaults", hideSudoValues(line)
	case !strings.Contains(line, "="):
		r.gap(rule.File + ": a line that is no rule")
		return
	case rule.Kind == "rule" || keyword == "Cmnd_Alias" || keyword == "Cmd_Alias":
		shown = hideSudoArguments(line)
		rule.NoPassword = strings.Contains(strings.ReplaceAll(shown, " ", ""), "NOPASSWD:")
	}
	if r.lines == maxSudoersLines {
		r.gap(pastLimit(maxSudoersLines, "lines"))
		return
	}
	r.lines++
	key := asText(shown)
	earlier := r.rules[key]
	rule.Positions = append(earlier.Positions, r.lines) //nolint:gocritic // rule takes the place of earlier
	if rule.File = cmp.Or(earlier.File, rule.File); shown != line {
		rule.Digest = r.digest(earlier.Digest + line) // lines that differ only in their arguments share an entry
	}
	r.rules[key] = rule
}

// sudoersLines joins continued lines, drops comments, and leaves one space between words.
func sudoersLines(text string) (lines []string) {
	var words []string
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text) + "\n\n") {
		if !strings.HasPrefix(line, "#include") {
			line = withoutSudoComment(line)
		} else if keyword := strings.Fields(line)[0]; keyword != "#include" && keyword != "#includedir" {
			line = ""
		}
		line, continues := strings.CutSuffix(strings.TrimSpace(line), `\`)
		if words = slices.AppendSeq(words, strings.FieldsSeq(line)); !continues && len(words) > 0 {
			lines, words = append(lines, strings.Join(words, " ")), words[:0]
		}
	}
	return lines
}

// withoutSudoComment keeps a # that is quoted, escaped, or starts an id such as #1000.
func withoutSudoComment(line string) string {
	quoted := false
	for i := 0; i < len(line); i++ {
		switch line[i] {
		case '\\':
			i++
		case '"':
			quoted = !quoted
		case '#':
			if !quoted && !isDigits(line[i+1:min(i+2, len(line))]) {
				return line[:i]
			}
		}
	}
	return line
}

const hiddenValue = "..."

// hideSudoValues rewrites "Defaults flag, name = value, ...". Of a list of variables it keeps the names, up to the first value.
func hideSudoValues(line string) string {
	var shown strings.Builder
	for {
		setting, rest, found := strings.Cut(line, "=")
		if shown.WriteString(setting); !found {
			return shown.String()
		}
		end := endOfSudoValue(rest, ",")
		name, value := strings.TrimRight(setting, " +-"), rest[:end]
		if !slices.Contains([]string{"env_keep", "env_check", "env_delete"}, name[strings.LastIndexAny(name, " ,")+1:]) {
			value = value[:len(value)-len(strings.TrimLeft(value, " "))] + hiddenValue
		} else if names, _, hasValue := strings.Cut(value, "="); hasValue {
			value = names + "=" + hiddenValue + strings.Repeat(`"`, strings.Count(names, `"`)%2)
		}
		shown.WriteString("=" + value)
		line = rest[end:]
	}
}

// endOfSudoValue finds the first of these characters that is outside quotes.
func endOfSudoValue(text, characters string) int {
	end := indexUnescaped(text, characters+`"`)
	for end < len(text) && text[end] == '"' {
		end = min(end+2+indexUnescaped(text[end+1:], `"`), len(text))
		end += indexUnescaped(text[end:], characters+`"`)
	}
	return end
}

// hideSudoArguments rewrites "who where = (as) TAG: command arguments, command : where = ...".
func hideSudoArguments(line string) string {
	var shown strings.Builder
	keep := func(n int) {
		n = min(n, len(line))
		shown.WriteString(line[:n])
		line = line[n:]
	}
	keep(indexUnescaped(line, "=") + 1)
	for line != "" {
		word := line[:indexUnescaped(line, " ,:=")]
		after := strings.TrimLeft(line[len(word):], " ")
		switch {
		case line[0] == ':':
			keep(indexUnescaped(line, "=") + 1)
		case line[0] == '(':
			keep(indexUnescaped(line, ")") + 1)
		case word == "" || line[0] == '!':
			keep(1)
		case strings.HasPrefix(after, ":") && isSudoTag(word):
			keep(len(line) - len(after) + 1)
		case strings.HasPrefix(after, ":") && strings.HasPrefix(word, "sha"): // a checksum of the command
			keep(len(line) - len(strings.TrimLeft(after[1:], " ")))
			keep(indexUnescaped(line, " ,"))
		case strings.HasPrefix(after, "=") && isUpperCase(word): // an option such as CWD=/srv
			keep(len(line) - len(strings.TrimLeft(after[1:], " ")))
			shown.WriteString(hiddenValue)
			line = line[endOfSudoValue(line, " ,"):]
		default:
			keep(len(word))
			end := endOfSudoArguments(line)
			if arguments := strings.TrimSpace(line[:end]); arguments != "" && arguments != `""` {
				shown.WriteString(hiddenArguments)
				line = line[len(strings.TrimRight(line[:end], " ")):]
			} else {
				keep(end)
			}
		}
	}
	return shown.String()
}

// endOfSudoArguments takes a comma or colon for the end only if what follows can follow, so that one which lacks its backslash gives nothing away.
func endOfSudoArguments(text string) int {
	end := 0
	if strings.HasPrefix(text, " ^") { // a regular expression needs no backslashes
		end = indexUnescaped(text, "$")
	}
	for ; end < len(text); end++ {
		if end += indexUnescaped(text[end:], ",:"); end == len(text) {
			break
		}
		next := strings.TrimLeft(text[end+1:], " ")
		word := next[:indexUnescaped(next, " ,:=")]
		switch {
		case strings.TrimSpace(text[:end]) == "":
			return end
		case text[end] == ':' && (text[end-1] == ' ' || len(next) < len(text[end+1:])) && strings.HasPrefix(strings.TrimLeft(next[len(word):], " "), "="):
			return end
		case text[end] == ',' && (strings.IndexAny(word, "/!(^") == 0 || isUpperCase(word) || word == "sudoedit" || strings.HasPrefix(word, "sha")):
			return end
		}
	}
	return len(text)
}

// indexUnescaped is the length of text if it has none of these characters without a backslash.
func indexUnescaped(text, characters string) int {
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' {
			i++
		} else if strings.IndexByte(characters, text[i]) >= 0 {
			return i
		}
	}
	return len(text)
}

func isSudoTag(word string) bool {
	return slices.Contains([]string{"PASSWD", "EXEC", "SETENV", "LOG_INPUT", "LOG_OUTPUT", "MAIL", "FOLLOW", "INTERCEPT"}, strings.TrimPrefix(word, "NO"))
}

func isUpperCase(word string) bool {
	return word != "" && word[0] >= 'A' && strings.Trim(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == ""
}
