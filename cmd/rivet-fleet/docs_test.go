package main

import (
	"cmp"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rivet-fleet/rivet-fleet/fixtures/demo"
	"github.com/rivet-fleet/rivet-fleet/fixtures/need"
	"github.com/rivet-fleet/rivet-fleet/fixtures/probes"
)

const repository = "../.."

var (
	shellBlock   = regexp.MustCompile("(?ms)^```sh\n(.*?)^```$")
	shownCommand = regexp.MustCompile(`(?m)^\s*(?:\$ )?(?:bin/)?rivet-fleet ([a-z]+) ([^|#>\n]*)`)
	longFlag     = regexp.MustCompile(`(?:^| )--([a-z-]+)`)
	localLink    = regexp.MustCompile(`\]\(([^:)#]*)(?:#([^)]+))?\)`)
	pageHeading  = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor  = regexp.MustCompile(`[^\w -]`)
)

func pages(t *testing.T) map[string]string {
	paths, _ := fs.Glob(os.DirFS(repository), "docs/*.md")
	texts := map[string]string{}
	for _, path := range append(paths, "README.md", "CONTRIBUTING.md", "CHANGELOG.md") {
		text, err := os.ReadFile(filepath.Join(repository, path))
		if err != nil {
			t.Fatal(err)
		}
		texts[path] = string(text)
	}
	return texts
}

// strictShell stops at a failed command. Exit code 1 of rivet-fleet is findings, which examples are there to show.
const strictShell = `set -e
rivet-fleet() { command rivet-fleet "$@" || [ $? = 1 ]; }
`

// TestCommandsInTheDocsRun runs each page's sh blocks in order, on the sample fleet and its snapshots.
func TestCommandsInTheDocsRun(t *testing.T) {
	bash, cache := need.Program(t, "bash"), probes.CacheDir(t)
	for path, text := range pages(t) {
		blocks := shellBlock.FindAllStringSubmatch(text, -1)
		if blocks == nil {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			for _, folder := range []string{"fixtures", "docs"} {
				if err := os.CopyFS(filepath.Join(dir, folder), os.DirFS(filepath.Join(repository, folder))); err != nil {
					t.Fatal(err)
				}
			}
			fleet, err := demo.Start(dir)
			if err != nil {
				t.Fatal(err)
			}
			defer fleet.Close()
			for _, block := range append([][]string{{"", "rivet-fleet collect inventory.yaml"}}, blocks...) {
				for sign, program := range map[string]string{"jq": "jq", "--commit": "git"} {
					if strings.Contains(block[1], sign) {
						need.Program(t, program)
					}
				}
				cmd := exec.Command(bash, "-c", strictShell+block[1])
				cmd.Dir = dir
				cmd.Env = append(cmd.Environ(), "HOME="+dir, "RIVET_FLEET_SSH_CONFIG="+fleet.SSHConfig, "RIVET_FLEET_CACHE_DIR="+cache, "GORACE=atexit_sleep_ms=0")
				if said, err := cmd.CombinedOutput(); err != nil {
					t.Fatalf("%s\n%v\n%s", block[1], err, said)
				}
			}
		})
	}
}

// Commands that need a fleet of the reader's own cannot run, but their names and flags can be checked.
func TestTheDocsNameOnlyWhatExists(t *testing.T) {
	root := newRootCommand(&console{})
	root.InitDefaultCompletionCmd()
	texts := pages(t)
	for path, text := range texts {
		for _, shown := range shownCommand.FindAllStringSubmatch(text, -1) {
			cmd, _, err := root.Find([]string{shown[1]})
			for _, flag := range longFlag.FindAllStringSubmatch(shown[2], -1) {
				if err != nil || flag[1] != "help" && cmd.Flags().Lookup(flag[1]) == nil {
					t.Errorf("%s shows %q, which does not exist", path, shown[1]+" --"+flag[1])
				}
			}
		}
		for _, link := range localLink.FindAllStringSubmatch(text, -1) {
			target := filepath.Join(filepath.Dir(path), cmp.Or(link[1], filepath.Base(path)))
			if _, err := os.Stat(filepath.Join(repository, target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", path, link[1])
			} else if link[2] != "" && !hasAnchor(texts[target], link[2]) {
				t.Errorf("%s links to #%s, which is no heading of %s", path, link[2], target)
			}
		}
		if strings.HasPrefix(path, "docs/") && !strings.Contains(texts["README.md"], "("+path+")") {
			t.Errorf("the README does not list %s", path)
		}
	}
}

// hasAnchor reports whether GitHub gives a heading of the page this anchor.
func hasAnchor(page, anchor string) bool {
	return slices.ContainsFunc(pageHeading.FindAllStringSubmatch(page, -1), func(title []string) bool {
		return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == anchor
	})
}
