package git

import (
	"context"
	"fmt"
	"strings"
)

// fewNames is how many objects are sooner read whole than another git is started for their ids.
const fewNames = 16

// Resolve returns the id of the object that each name stands for, such as v1^{commit} or HEAD:file, or "" where there is none.
func (r *Repository) Resolve(ctx context.Context, names ...string) ([]string, error) {
	for _, name := range names {
		if strings.ContainsAny(name, "\n\r\x00") {
			return nil, fmt.Errorf("%q has a line break, and git cannot be asked about it", name)
		}
	}
	ids := make([]string, len(names))
	if len(names) <= fewNames {
		for i, name := range names {
			found, err := r.objects().read(name)
			if ids[i] = found.id; err != nil {
				return nil, err
			}
		}
		return ids, nil
	}
	// A walk through commits needs each tree once, and a small cache saves git half its time.
	said, err := r.run(ctx, strings.Join(names, "\n")+"\n", "-c", "core.deltaBaseCacheLimit=1m", "cat-file", "--buffer", "--batch-check=%(objectname)")
	for i := range ids {
		if ids[i], said, _ = strings.Cut(said, "\n"); strings.Contains(ids[i], " ") { // NAME missing, or NAME ambiguous.
			ids[i] = ""
		}
	}
	return ids, err
}
