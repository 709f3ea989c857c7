package cloud

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/rivet-fleet/rivet-fleet/probe/facts"
)

// The providers whose service can be asked.
const (
	aws   = "aws"
	azure = "azure"
	gcp   = "gcp"
)

// readers has the way to ask each provider's service. Each asks for a fixed list of paths, none of which leads
// to credentials or user data. An instance id proves the provider; an error beside one means that the rest is incomplete.
var readers = map[string]func(service, context.Context) (facts.CloudAttributes, error){
	aws: service.readAWS, azure: service.readAzure, gcp: service.readGCP,
}

// readAWS speaks IMDSv2 only. Other clouds imitate meta-data/, so the identity document is the proof.
func (s service) readAWS(ctx context.Context) (facts.CloudAttributes, error) {
	token, err := word(s.ask(ctx, "PUT", "/latest/api/token", "X-aws-ec2-metadata-token-ttl-seconds: 60"))
	if err != nil {
		return facts.CloudAttributes{}, err
	}
	header := "X-aws-ec2-metadata-token: " + token
	var document struct{ InstanceID, Region, AvailabilityZone, InstanceType, ImageID, AccountID string }
	if err := s.askJSON(ctx, "/latest/dynamic/instance-identity/document", header, &document); err != nil {
		return facts.CloudAttributes{}, err
	}
	// With several DHCP domains there are several names, and the first is the host's.
	hostname, err := word(s.ask(ctx, "GET", "/latest/meta-data/hostname", header))
	if errors.Is(err, errNotFound) {
		err = nil
	}
	return facts.CloudAttributes{
		InstanceID: document.InstanceID, Region: document.Region, AvailabilityZone: document.AvailabilityZone,
		Hostname: hostname, InstanceType: document.InstanceType, ImageID: document.ImageID, AccountID: document.AccountID,
	}, err
}

// readAzure makes one request, because a VM gets five a second. Later API versions put user data in the reply.
func (s service) readAzure(ctx context.Context) (facts.CloudAttributes, error) {
	var compute struct {
		VMID, Location, Zone, VMSize, SubscriptionID, Version string
		OSProfile                                             struct{ ComputerName string }
		StorageProfile                                        struct {
			ImageReference struct{ ID, Publisher, Offer, SKU, Version string }
		}
	}
	if err := s.askJSON(ctx, "/metadata/instance/compute?api-version=2020-12-01", "Metadata: true", &compute); err != nil {
		return facts.CloudAttributes{}, err
	}
	image, urn := compute.StorageProfile.ImageReference, ""
	if image.Publisher != "" {
		// The reference has the version that was asked for, which is often "latest".
		urn = strings.Join([]string{image.Publisher, image.Offer, image.SKU, cmp.Or(compute.Version, image.Version)}, ":")
	}
	return facts.CloudAttributes{
		InstanceID: compute.VMID, Region: compute.Location, AvailabilityZone: compute.Zone,
		Hostname: compute.OSProfile.ComputerName, InstanceType: compute.VMSize,
		ImageID: cmp.Or(image.ID, urn), AccountID: compute.SubscriptionID,
	}, nil
}

// readGCP asks leaf by leaf, because a recursive reply holds SSH keys and start-up scripts.
func (s service) readGCP(ctx context.Context) (facts.CloudAttributes, error) {
	var incomplete error
	leaf := func(path string) string {
		r, err := s.ask(ctx, "GET", "/computeMetadata/v1/"+path, "Metadata-Flavor: Google")
		if err == nil && r.header.Get("Metadata-Flavor") != "Google" {
			err = errBadReply
		}
		text, err := word(r, err)
		if incomplete == nil && !errors.Is(err, errNotFound) {
			incomplete = err
		}
		return text
	}
	found := facts.CloudAttributes{InstanceID: leaf("instance/id")}
	if found.InstanceID == "" {
		return found, incomplete
	}
	found.AvailabilityZone = lastSegment(leaf("instance/zone"))
	if suffix := strings.LastIndexByte(found.AvailabilityZone, '-'); suffix > 0 {
		found.Region = found.AvailabilityZone[:suffix]
	}
	found.InstanceType = lastSegment(leaf("instance/machine-type"))
	found.Hostname = leaf("instance/hostname")
	found.ImageID = leaf("instance/image")
	found.ProjectID = leaf("project/project-id")
	return found, incomplete
}

func lastSegment(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }

func (s service) askJSON(ctx context.Context, path, header string, fields any) error {
	r, err := s.ask(ctx, "GET", path, header)
	if err == nil && json.Unmarshal(r.body, fields) != nil {
		return errBadReply
	}
	return err
}

// word returns the first word of a plain reply. It has no line break, so it is safe in a header.
func word(r reply, err error) (string, error) {
	if err != nil {
		return "", err
	}
	words := strings.Fields(string(r.body))
	if len(words) == 0 {
		return "", nil
	}
	if !utf8.ValidString(words[0]) || words[0][0] == '<' { // a web page in place of a value
		return "", errBadReply
	}
	return words[0], nil
}
