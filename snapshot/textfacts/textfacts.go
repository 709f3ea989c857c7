// Package textfacts parses the facts that the probe sends as it found them, which keeps
// the parsers of YAML and X.509 out of every upload.
package textfacts

import (
	"encoding/json"
	"slices"

	"github.com/rivet-fleet/rivet-fleet/probe/wire"
)

const certificates, mcollective = "certificates", "mcollective"

// Parse returns records with each text replaced by the value that it describes.
// Its error is a *wire.Failure, which names the file and holds none of its content.
func Parse(records []wire.Record) ([]wire.Record, error) {
	records = slices.Clone(records)
	for i, record := range records {
		switch {
		case len(record.Value) == 0:
		case record.Group == certificates:
			records[i] = parseCertificates(record)
		case record.Group == mcollective:
			var text string
			err := json.Unmarshal(record.Value, &text)
			if err == nil {
				records[i].Value, err = yamlToJSON(record.Origins[record.Group].Path, text)
			}
			if err != nil {
				return nil, &wire.Failure{
					Cause:  "broken MCollective facts",
					Detail: err.Error(),
					Hint:   "make the file one YAML map, or collect without --with mcollective",
				}
			}
		}
	}
	return records, nil
}
