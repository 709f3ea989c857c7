// Package cloud finds out which cloud a host runs in, and what the provider calls it.
// The instance metadata service wins over cloud-init's cache, and that over the firmware.
package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/probe/host"
	"github.com/rivet-fleet/rivet-fleet/probe/wire"
)

var errNotAsked = errors.New("not asked")

// Read describes the host, with no Provider if it is in no cloud.
// An error says why that description may be incomplete.
func Read(ctx context.Context, h *host.Host, mode wire.CloudMode, metadataURL string) (facts.Cloud, error) {
	cached, cacheErr := readCache(h)
	firmware := firmwareProvider(h)
	named := cmp.Or(cached.Provider, firmware)

	var candidates []string
	switch mode {
	case wire.CloudAuto:
		candidates = []string{cached.Provider, cmp.Or(firmware, hypervisorHint(h))}
	case wire.CloudAlways:
		candidates = []string{cached.Provider, firmware, aws, azure, gcp}
	}
	found, err := askEach(ctx, h.MetadataDialer(metadataURL), cmp.Or(metadataURL, linkLocalURL), candidates)
	if found.Provider == "" {
		found.Provider = named
	}
	if found.Provider == cached.Provider {
		fill(&found.Attributes, cached.Attributes)
	}
	if err != nil && readers[found.Provider] != nil {
		return found, fmt.Errorf("metadata service: %w", err)
	}
	if found.Attributes.InstanceID == "" {
		return found, cacheErr
	}
	return found, nil
}

// askEach returns the answer of the first candidate that proves itself, or else the error of the likeliest.
func askEach(ctx context.Context, dial host.DialFunc, address string, candidates []string) (facts.Cloud, error) {
	var first error
	ctx, cancel := context.WithTimeout(ctx, totalTimeout)
	defer cancel()
	for i, provider := range candidates {
		read := readers[provider]
		if read == nil || dial == nil || slices.Contains(candidates[:i], provider) {
			continue
		}
		base, err := ParseURL(address)
		if err != nil {
			return facts.Cloud{}, err
		}
		attributes, err := read(service{dial, base}, ctx)
		if attributes.InstanceID != "" {
			return facts.Cloud{Provider: provider, Attributes: attributes}, err
		}
		first = cmp.Or(first, err, errBadReply)
	}
	return facts.Cloud{}, cmp.Or(first, errNotAsked)
}

// fill completes a with the fields that the cache can hold.
func fill(a *facts.CloudAttributes, cached facts.CloudAttributes) {
	a.InstanceID = cmp.Or(a.InstanceID, cached.InstanceID)
	a.Region = cmp.Or(a.Region, cached.Region)
	a.AvailabilityZone = cmp.Or(a.AvailabilityZone, cached.AvailabilityZone)
	a.Hostname = cmp.Or(a.Hostname, cached.Hostname)
}
