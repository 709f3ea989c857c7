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
		"cd", ".", "source", "export", "set", "umask", "ulimit", "for", "((", "expr",
	}
	// wrappers run the program that follows their own options, of which these take the next word.
	// A word that is wrongly passed over would make an argument, which may be secret, look like the program.
	wrappers = map[string][]string{
		"command": nil, "nohup": nil, "chronic": nil,
		"exec":    {"-a"},
		"env":     {"-u", "--unset", "-C", "--chdir"},
		"time":    {"-f", "--format", "-o", "--output"},
		"nice":    {"-n", "--adjustment"},
		"ionice":  {"-c", "--class", "-n", "--classdata"},
		"timeout": {"-s", "--signal", "-k", "--kill-after"},
		"flock":   {"-w", "--wait", "--timeout", "-E", "--conflict-exit-code"},
	}
)

// jobProgram returns the program that does the work of a crontab's command, or else the first.
func jobProgram(command string) string {
	var wrapper string
	var inCondition, inArguments, awaitsOperand bool
	// In a crontab, % starts the command's input.
	words := shellWords(command[:indexUnescaped(command, "%")])
	for i, word := range words {
		name := path.Base(unquoteWord(word))
		switch _, isWrapper := wrappers[name]; {
		case len(word) == 1 && strings.Contains(shellOperators, word):
			wrapper, inArguments, awaitsOperand = "", false, false
		case inArguments:
		case wrapper == "command" && strings.EqualFold(word, "-v"):
			inArguments = true
		case wrapper != "" && (word[0] == '-' || slices.Contains(wrappers[wrapper], words[i-1])):
		case awaitsOperand:
			awaitsOperand = false
		case wrapper == "flock" && words[i-1] == "-c":
			program, _ := programOf(unquoteWord(word))
			return program
		case word == "if" || word == "elif" || word == "while" || word == "until" || word == "then" || word == "do":
			inCondition = word != "then" && word != "do"
		case inCondition, slices.Contains(preparations, name), strings.IndexAny(strings.TrimLeft(word, "12&"), "<>") == 0,
			name == "perl" && i+2 < len(words) && strings.HasPrefix(unquoteWord(words[i+2]), "sleep"): // a random delay
			inArguments = true
		case slices.Contains([]string{"!", "{", "}", "else", "fi", "done"}, word), strings.Contains(word, "="):
		case isWrapper:
			wrapper, awaitsOperand = name, name == "timeout" || name == "flock" // a duration, or a lock file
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
		if strings.HasPrefix(rest, "((") {
			end = len("((")
		}
		// The operators within these tests start no command.
		switch words, rest = append(words, rest[:end]), rest[end:]; words[len(words)-1] {
		case "[[":
			_, rest, _ = strings.Cut(rest, " ]]")
		case "((":
			test := "$((" + rest
			rest = test[endOfShellWord(test):]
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
		case pair == "$(" || (pair == "<(" || pair == "=(") && closer != '"':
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
