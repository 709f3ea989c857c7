package inventory

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/inventory/source"
)

// openDirectory opens the sources in a directory and below it, in the order of their names.
func (l *loader) openDirectory(ctx context.Context, dir string) (inputs []input, _ error) {
	files, err := filesBelow(dir, nil, func(name string, _ bool) bool { return !l.isIgnored(name) })
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		l.warn(Position{File: dir}.Errorf("this directory has no inventory in it").
			WithHint("files that end in .txt, .md, .cfg or .bak, and those that ansible.cfg ignores, are read only when named"))
	}
	scripts := map[string]bool{}
	for _, path := range files {
		if isProgram, _ := source.IsProgram(path); isProgram { // Opening it reports any error.
			scripts[strings.TrimSuffix(path, filepath.Ext(path))] = true
		}
	}
	for _, path := range files {
		if stem, isINI := strings.CutSuffix(path, ".ini"); isINI && scripts[stem] {
			continue // ec2.ini holds the settings of ec2.py.
		}
		opened, err := l.openFile(ctx, path)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, opened...)
	}
	return inputs, nil
}

func (l *loader) isIgnored(name string) bool {
	endings := l.Ansible.IgnoredEndings
	if endings == nil {
		endings = []string{".pyc", ".pyo", ".swp", ".bak", ".rpm", ".md", ".txt", ".rst", ".orig", ".cfg", ".retry"}
	}
	return slices.Contains([]string{groupVarsDir, hostVarsDir, "vars_plugins"}, name) ||
		slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(strings.ToLower(name), strings.ToLower(ending)) }) ||
		slices.ContainsFunc(l.Ansible.IgnoredPatterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(name) })
}

// filesBelow lists the wanted regular files under dir, following links. Hidden files
// and backups are never wanted. above holds the directories that led to dir.
func filesBelow(dir string, above []fs.FileInfo, wanted func(name string, isDir bool) bool) ([]string, error) {
	info, err := os.Stat(dir)
	switch {
	case err != nil:
		return nil, source.FileError(dir, err)
	case info.Mode().IsRegular():
		return []string{dir}, nil
	case !info.IsDir():
		return nil, nil
	case slices.ContainsFunc(above, func(outer fs.FileInfo) bool { return os.SameFile(outer, info) }):
		return nil, Position{File: dir}.Errorf("this link leads back to a directory that holds it")
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, source.FileError(dir, err)
	}
	var files []string
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~") || !wanted(name, entry.IsDir()) {
			continue
		}
		found, err := filesBelow(filepath.Join(dir, name), append(above, info), wanted)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	return files, nil
}
