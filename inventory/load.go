package inventory

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/rivet-fleet/rivet-fleet/internal/await"
	"github.com/rivet-fleet/rivet-fleet/internal/hint"
	"github.com/rivet-fleet/rivet-fleet/internal/suggest"
	"github.com/rivet-fleet/rivet-fleet/inventory/ansiblecfg"
	"github.com/rivet-fleet/rivet-fleet/inventory/source"
	"github.com/rivet-fleet/rivet-fleet/inventory/vault"
)

// Options are what Load needs beside its sources.
type Options struct {
	// Stdin is read for the source "-".
	Stdin io.Reader
	// VaultIdentities are tried, before those of Ansible, when a vault is first needed.
	VaultIdentities []vault.Identity
	// Ask asks the user for a password. It is nil without a terminal.
	Ask func(question string) (string, error)
	// Ansible is what Ansible takes from its surroundings. See [ansiblecfg.Find].
	Ansible ansiblecfg.Config
	// SkipScripts leaves inventory scripts out, and so runs none.
	SkipScripts bool
}

// loader opens the sources, and then hands each to the reader of its format.
type loader struct {
	*builder
	Options
	// varsDirs may hold group_vars and host_vars. The last ranks highest.
	varsDirs []string
}

// Load reads and merges sources. Each is a file, a directory, a script,
// hosts with commas between them, or "-". Of two that set a variable, the later wins.
func Load(ctx context.Context, sources []string, options Options) (*Inventory, error) {
	l := &loader{builder: newBuilder(), Options: options}
	l.key = vault.NewKeyring(ctx, slices.Concat(options.VaultIdentities, options.Ansible.VaultIdentities), options.Ask)
	l.defaults, l.Warnings = options.Ansible, slices.Clone(options.Ansible.Warnings)
	opened := make([][]input, len(sources))
	for i, name := range sources {
		var err error
		if opened[i], err = l.open(ctx, name); err != nil {
			return nil, err
		}
	}
	if err := checkSize(slices.Concat(opened...)); err != nil {
		return nil, err
	}
	for i, name := range sources {
		if err := l.readSource(ctx, name, opened[i]); err != nil {
			return nil, err
		}
	}
	if options.Ansible.PlaybookDir != "" {
		l.addVarsDir(options.Ansible.PlaybookDir)
	} else if options.Ansible.WorldWritable {
		l.warnOfUntrustedVars()
	}
	if err := l.arrangeGroups(); err != nil {
		return nil, err
	}
	if err := l.readVarsDirs(); err != nil {
		return nil, err
	}
	l.placeHosts()
	return l.Inventory, nil
}

func (l *loader) open(ctx context.Context, name string) ([]input, error) {
	if name == "-" && l.Stdin != nil {
		// A terminal or a pipe may never close.
		text, err := await.Call(ctx, func() (string, error) { return source.Read("stdin", l.Stdin) })
		if err != nil {
			return nil, err
		}
		return l.openText("stdin", text)
	}
	info, err := os.Stat(name)
	switch {
	case err == nil && info.IsDir():
		l.addVarsDir(name)
		return l.openDirectory(ctx, name)
	case err == nil:
		l.addVarsDir(filepath.Dir(name))
		return l.openFile(ctx, name)
	case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENAMETOOLONG):
		return nil, source.FileError(name, err)
	case strings.Contains(name, ","):
		return []input{{"host list", name, listFormat}}, nil
	default:
		return nil, missingSource(name)
	}
}

// readSource reads the inputs of one source, and notes what gave no host.
func (l *loader) readSource(ctx context.Context, name string, inputs []input) error {
	if name == "-" {
		name = "stdin"
	}
	before := l.mentions
	for _, in := range inputs {
		before := l.mentions
		var err error
		if in.format == scriptFormat {
			err = l.readScript(ctx, in)
		} else {
			err = l.read(in)
		}
		if err != nil {
			return err
		}
		// Other files in a directory may well hold only groups and variables.
		if l.mentions == before && in.file != name && (in.format == scriptFormat || strings.Trim(in.text, "{}[]- \t\r\n") == "") {
			l.EmptySources = append(l.EmptySources, in.file)
		}
	}
	if l.mentions == before {
		l.EmptySources = append(l.EmptySources, name)
	}
	return nil
}

func missingSource(path string) error {
	neighbours, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "*")) // Only a hint depends on it.
	var otherwise string
	if !isDataFile(path) && !strings.Contains(path, "/") {
		otherwise = "to name a single host, end it with a comma: " + path + ","
	}
	return Position{File: path}.Errorf("no such file or directory").WithHint("%s", suggest.Hint(path, slices.Values(neighbours), otherwise))
}

func isDataFile(path string) bool {
	return slices.Contains(append(yamlExtensions(), ".ini", ".txt", ".csv", ".tsv"), extension(path))
}

func (b *builder) readList(file, list string) error {
	for text := range strings.SplitSeq(list, ",") {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		if isDataFile(text) || strings.Contains(text, "/") {
			return Position{File: file}.Errorf("%s looks like a file, not a host", source.Excerpt(text)).
				WithHint("separate inventories with spaces, and hosts with commas")
		}
		if err := b.addHosts(mention{text: text, group: b.ungrouped, file: &file}); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) openFile(ctx context.Context, path string) ([]input, error) {
	switch isProgram, err := source.IsProgram(path); {
	case err != nil || isProgram && l.SkipScripts:
		return nil, err
	case isProgram:
		text, err := source.Run(ctx, path, "--list")
		return []input{{path, text, scriptFormat}}, err
	case extension(path) == ".toml":
		return nil, Position{File: path}.Errorf("TOML inventories are not read").WithHint("%s", listingHint(path))
	}
	text, err := source.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return l.openText(path, text)
}

func (l *loader) openText(file, text string) ([]input, error) {
	text, err := l.decrypt(file, text)
	return []input{{file, text, formatOf(file, text)}}, err
}

// decrypt returns the content of a file that may be a vault.
func (l *loader) decrypt(file, text string) (string, error) {
	if !vault.IsEncrypted(text) {
		return text, nil
	}
	plain, err := l.key.Open(text)
	if err != nil {
		return "", Position{File: file}.Errorf("it is encrypted, and %w", err).WithHint("%s", hint.Of(err))
	}
	l.decrypted[file] = true
	return source.Read(file, strings.NewReader(plain.Reveal()))
}
