package inventory

import (
	"context"
	"strings"

	"github.com/rivet-fleet/rivet-fleet/inventory/source"
	"github.com/rivet-fleet/rivet-fleet/inventory/value"
)

// readScript reads a script's groups, and asks it for each host's variables unless they came along.
func (l *loader) readScript(ctx context.Context, in input) error {
	path := in.file
	listing, err := parseOutput(path, "--list", in.text)
	if err != nil {
		return err
	}
	if listing.Root.Kind() == value.Null {
		return Position{File: path}.Errorf("--list printed nothing").WithHint("an inventory script prints a JSON object of groups")
	}
	reader := &treeReader{builder: l.builder, file: &path, listing: true, listed: map[*Host]bool{}}
	if err := reader.read(listing); err != nil {
		return err
	}
	meta, _ := listing.Root.Get("_meta")
	if hostVars, _ := meta.Get("hostvars"); hostVars.Kind() != value.Null {
		return nil
	}
	for _, host := range l.Hosts {
		if !reader.listed[host] {
			continue
		}
		text, err := source.Run(ctx, path, "--host", host.Name)
		if err != nil {
			return err
		}
		vars, err := parseOutput(path, "--host "+host.Name, text)
		if err != nil {
			return err
		}
		if err := l.addHostVars(host, vars.Root); err != nil {
			return err
		}
	}
	return nil
}

// parseOutput returns the object that a call of a script printed, or null for no output.
func parseOutput(path, call, text string) (value.Document, error) {
	if text = strings.TrimSpace(text); text == "" {
		return value.Document{}, nil
	}
	if text[0] != '{' || !value.IsJSON(text) {
		return value.Document{}, Position{File: path}.Errorf("%s did not print a JSON object", call).
			WithHint("send its messages to stderr")
	}
	return value.Parse(path, text)
}
