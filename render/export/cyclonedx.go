package export

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/package-url/packageurl-go"

	"github.com/rivet-fleet/rivet-fleet/analysis/query"
	"github.com/rivet-fleet/rivet-fleet/probe/facts"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

// ourBOM recognises an SBOM that no other tool has made or added to.
func ourBOM(start string) bool {
	return strings.Contains(start, `"tools":{"components":[{"type":"application","name":"rivet-fleet"}]}`)
}

func cyclonedx(ctx context.Context, fleet *store.Fleet, options Options) (Result, error) {
	if at := slices.IndexFunc(fleet.Names, fleet.Has); at >= 0 {
		beside := filepath.Join(options.Dir, fleet.File(fleet.Names[at]))
		if _, err := os.Lstat(beside); err == nil {
			return Result{}, fmt.Errorf("an SBOM beside %s would be taken for a snapshot: choose another directory for --out", beside)
		}
	}
	return options.eachHost(ctx, fleet, hostFiles{"cyclonedx", ".cdx.json", ourBOM}, func(host *store.Host, text *bytes.Buffer) string {
		installed, unknown := installedPackages(host)
		if unknown != "" {
			return "not exported: " + unknown
		}
		if err := cdx.NewBOMEncoder(text, cdx.BOMFileFormatJSON).SetEscapeHTML(false).Encode(billOf(host, installed)); err != nil {
			return "not exported: " + err.Error()
		}
		return ""
	})
}

// installedPackages returns all of a host's packages or none: a scanner would take a short list for a clean host.
func installedPackages(host *store.Host) (installed []facts.PackageInstance, unknown string) {
	var packages facts.Packages
	var details facts.PackageDetails
	if unknown = cmp.Or(decodeGroup(host, "packages", &packages), decodeGroup(host, "package_details", &details)); unknown != "" {
		return nil, unknown
	}
	installed = slices.AppendSeq(make([]facts.PackageInstance, 0, len(packages)), details.Instances(packages))
	described := make(map[[2]string]bool, len(installed))
	for _, p := range installed {
		if purlTypes[p.Manager] == "" || !slices.Contains(packages[p.Name], p.Version) {
			return nil, "package_details does not agree with packages"
		}
		described[[2]string{p.Name, p.Version}] = true
	}
	for name, versions := range packages {
		if slices.ContainsFunc(versions, func(version string) bool { return !described[[2]string{name, version}] }) {
			return nil, "package_details lacks some packages"
		}
	}
	return installed, ""
}

func decodeGroup[Group any](host *store.Host, name string, group *Group) (unknown string) {
	path := factpath.Of(name)
	answer := host.Lookup(path)
	if answer.Unknown != "" {
		return query.Because(path, answer.Unknown)
	}
	if !answer.Present() || !host.Snapshot.IsGroup(name) || json.Unmarshal([]byte(answer.Facts[0].Value.Raw), group, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) != nil {
		return query.Because(path, "the snapshot does not have this built-in group")
	}
	return ""
}

// billOf has no serial number, so that the same snapshot gives the same file.
func billOf(host *store.Host, installed []facts.PackageInstance) *cdx.BOM {
	const hostRef, systemRef = "host", "operating-system"
	distribution, version := host.Snapshot.Target.Field("distribution").Text(), host.Snapshot.Target.Field("version").Text()
	components := append(make([]cdx.Component, 0, 1+len(installed)), cdx.Component{BOMRef: systemRef, Type: cdx.ComponentTypeOS, Name: distribution, Version: version})
	refs, seen := make([]string, 0, len(installed)), make(map[string]bool, len(installed))
	for _, p := range installed {
		if url := packageURL(p, distribution, version); !seen[url] {
			components = append(components, cdx.Component{BOMRef: url, Type: cdx.ComponentTypeLibrary, Name: p.Name, Version: p.Version, PackageURL: url})
			refs, seen[url] = append(refs, url), true
		}
	}
	bom := cdx.NewBOM()
	// More scanners read 1.6 than the library's latest.
	bom.SpecVersion, bom.JSONSchema = cdx.SpecVersion1_6, "http://cyclonedx.org/schema/bom-1.6.schema.json"
	bom.Metadata = &cdx.Metadata{
		Tools:     &cdx.ToolsChoice{Components: &[]cdx.Component{{Type: cdx.ComponentTypeApplication, Name: "rivet-fleet"}}},
		Component: &cdx.Component{BOMRef: hostRef, Type: cdx.ComponentTypeDevice, Name: host.Name},
	}
	if collected := host.Snapshot.CollectedAtMS(); collected > 0 {
		bom.Metadata.Timestamp = time.UnixMilli(collected).UTC().Format(time.RFC3339)
	}
	bom.Components = &components
	bom.Dependencies = &[]cdx.Dependency{{Ref: hostRef, Dependencies: &[]string{systemRef}}, {Ref: systemRef, Dependencies: &refs}}
	return bom
}

var purlTypes = map[string]string{"dpkg": packageurl.TypeDebian, "rpm": packageurl.TypeRPM, "apk": packageurl.TypeApk, "pacman": packageurl.TypeAlpm}

// packageURL has the qualifiers that Syft writes, by which scanners find a package's advisories.
func packageURL(p facts.PackageInstance, distribution, release string) string {
	vendor, version, epoch, upstream := distribution, p.Version, "", p.Source
	switch p.Manager {
	case "dpkg":
		if p.SourceVersion != "" {
			upstream += "@" + p.SourceVersion
		}
	case "apk":
		if upstream == p.Name {
			upstream = ""
		}
	case "rpm":
		if before, after, found := strings.Cut(version, ":"); found {
			epoch, version = before, after
		}
		if vendor == "rhel" {
			vendor = "redhat"
		} else if strings.HasPrefix(vendor, "opensuse") {
			vendor = "opensuse"
		}
	}
	qualifiers := slices.DeleteFunc(packageurl.Qualifiers{
		{Key: "arch", Value: p.Architecture}, {Key: "distro", Value: strings.TrimSuffix(distribution+"-"+release, "-")},
		{Key: "epoch", Value: epoch}, {Key: "upstream", Value: upstream},
	}, func(q packageurl.Qualifier) bool { return q.Value == "" })
	return packageurl.NewPackageURL(purlTypes[p.Manager], vendor, p.Name, version, qualifiers, "").ToString()
}
