package gather

import (
	"path"
	"slices"
	"strings"
)

var (
	// preparations decide whether, when or where the work of a job is done.
	preparations = []string{
		"test", "[", "[[", "which", "type", "hash", "pgrep", "pidof", "mountpoint", "sleep", "true", ":", "exit",
		"cd", ".", "source", "export", "set", "umask", "ulimit", "for",
	}
	// wrappers run the program that follows their own options.
	wrappers = []string{"command", "exec", "env", "time", "nice", "ionice", "nohup", "chronic", "timeout", "flock"}
)

// jobProgram returns the program that does the work of a crontab's command, or else the first.
func jobProgram(command string) string {
	var wrapper string
	var inCondition, inArguments bool
	// In a crontab, % starts the command's input.
	words := shellWords(command[:indexUnescaped(command, "%")])
	for i, word := range words {
		switch name := path.Base(unquoteWord(word)); {
		case len(word) == 1 && strings.Contains(shellOperators, word):
			wrapper, inArguments = "", false
		case inArguments:
		case word == "if" || word == "elif" || word == "while" || word == "until" || word == "then" || word == "do":
			inCondition = word != "then" && word != "do"
		case inCondition, slices.Contains(preparations, name), wrapper == "command" && strings.EqualFold(word, "-v"),
			strings.IndexAny(strings.TrimLeft(word, "12&"), "<>") == 0,
			name == "perl" && i+2 < len(words) && strings.HasPrefix(unquoteWord(words[i+2]), "sleep"): // a random delay
			inArguments = true
		case slices.Contains([]string{"!", "{", "}", "else", "fi", "done"}, word), strings.Contains(word, "="):
		case slices.Contains(wrappers, name):
			wrapper = name
		case wrapper != "" && (strings.IndexAny(word, "-0123456789") == 0 || isUpperCase(word) || word == "idle"):
		case wrapper == "flock":
			wrapper = word // the lock file
		default:
			program, _ := programOf(word)
			return program
		}
	}
	program, _ := programOf(command)
	return program
}

const shellOperators = ";&|()"

// shellWords lists each word and each character of an operator, up to a comment. What is quoted or substituted stays within its word.
func shellWords(command string) (words []string) {
	for rest := strings.TrimSpace(command); rest != "" && rest[0] != '#'; {
		end := max(endOfShellWord(rest), 1)
		if words, rest = append(words, rest[:end]), rest[end:]; words[len(words)-1] == "[[" {
			_, rest, _ = strings.Cut(rest, " ]]") // the operators of this test start no command
		}
		rest = strings.TrimSpace(rest)
	}
	return words
}

func endOfShellWord(text string) int {
	closers := []byte{0}
	for i := 0; i < len(text); i++ {
		switch c, closer, pair := text[i], closers[len(closers)-1], text[i:min(i+2, len(text))]; {
		case c == closer && len(closers) > 1:
			closers = closers[:len(closers)-1]
		case closer == '\'':
		case c == '\\', pair == ">&", pair == "<&", pair == "&>", pair == ">|":
			i++
		case pair == "$(" || pair == "<(" && closer != '"':
			closers, i = append(closers, ')'), i+1
		case pair == "${":
			closers = append(closers, '}')
		case c == '(' && closer == ')':
			closers = append(closers, ')')
		case c == '"' || c == '`' || c == '\'' && closer != '"':
			closers = append(closers, c)
		case closer == 0 && strings.IndexByte(" \t"+shellOperators, c) >= 0:
			return i
		}
	}
	return len(text)
}
