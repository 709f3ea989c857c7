package textfacts

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/rivet-fleet/rivet-fleet/internal/jsonout"
	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/wire"
)

// parseCertificates replaces the DER of each certificate by what it says, or by a gap.
func parseCertificates(raw wire.Record) wire.Record {
	const malformed = "not a valid X.509 certificate"
	record := wire.Record{Group: raw.Group, Gaps: map[string]string{}}
	maps.Copy(record.Gaps, raw.Gaps)
	var sent map[string][]byte
	if json.Unmarshal(raw.Value, &sent) != nil {
		record.Gaps[raw.Group] = malformed
	}
	parsed := map[string]facts.Certificate{}
	for file, der := range sent {
		if certificate, err := x509.ParseCertificate(der); err == nil {
			parsed[file] = describeCertificate(certificate)
		} else {
			record.Gaps[facts.Path(raw.Group, file)] = malformed
		}
	}
	if len(parsed) > 0 {
		record.Value, _ = jsonout.Compact(parsed) // these types always encode
	}
	return record
}

func describeCertificate(c *x509.Certificate) facts.Certificate {
	names := slices.DeleteFunc(c.DNSNames, func(name string) bool { return name == "" })
	for _, address := range c.IPAddresses {
		names = append(names, address.String())
	}
	return facts.Certificate{
		Subject: distinguishedName(c.RawSubject), Issuer: distinguishedName(c.RawIssuer), Names: names,
		NotBefore: c.NotBefore.UTC().Format(time.RFC3339), NotAfter: c.NotAfter.UTC().Format(time.RFC3339),
	}
}

// distinguishedName keeps the order of the parts, which pkix.Name loses.
func distinguishedName(der []byte) string {
	var name pkix.RDNSequence
	_, _ = asn1.Unmarshal(der, &name) // the certificate's parser has accepted it
	return name.String()
}
