package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/rivet-fleet/rivet-fleet/analysis/diff"
	"github.com/rivet-fleet/rivet-fleet/analysis/history"
	"github.com/rivet-fleet/rivet-fleet/analysis/query"
	"github.com/rivet-fleet/rivet-fleet/cmd/rivet-fleet/output"
	"github.com/rivet-fleet/rivet-fleet/internal/git"
	"github.com/rivet-fleet/rivet-fleet/internal/hint"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
	"github.com/rivet-fleet/rivet-fleet/snapshot/filter"
	"github.com/rivet-fleet/rivet-fleet/snapshot/gitstore"
	"github.com/rivet-fleet/rivet-fleet/snapshot/store"
)

type historyCommand struct {
	offline  offlineFlags
	question history.Question
	since    string
	format   output.Format
}

func newHistoryCommand(con *console) *cobra.Command {
	var c historyCommand
	cmd := &cobra.Command{
		Use:   "history [HOST] [PATH]",
		Short: "Show when facts changed, from the snapshots in git",
		Long: `Show when facts changed, and from what to what, newest first. It compares each commit
of the snapshots with the one before, as diff does; collect --commit makes such commits.

A single argument is a host if there ever was one of that name, and otherwise a fact path.
The exit code is 0 with changes or without, and 3 if some may be missing: a snapshot
or a fact could not be read, a host is failing, or the clone is shallow.`,
		Example: `  rivet-fleet history db-2 os.kernel.release
  rivet-fleet history packages.openssl --since 30d
  rivet-fleet history --since 2026-12-01 --at 2026-12-08 --ignore packages`,
		Args: expectArgs(0, 2, "at most a host and one fact path"),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
			if hosts, directive := c.offline.completeHosts(cmd, args, prefix); len(args) == 0 && len(hosts) > 0 {
				return hosts, directive
			}
			return c.offline.completePaths(cmd, args, prefix)
		},
		RunE: func(cmd *cobra.Command, args []string) error { return withGitHint(c.run(cmd.Context(), con, args)) },
	}
	cmd.Flags().Var(whenFlag{&c.since}, "since", "only changes after `WHEN`: a revision, date or age")
	cmd.Flags().BoolVar(&c.question.Volatile, "volatile", false, "also compare volatile facts and transient entries")
	addPathsFlag(cmd, &c.question.Ignore, "ignore", "leave out the facts at these `PATHS`", c.offline.completePaths)
	c.offline.register(cmd)
	addFormatFlag(cmd, &c.format)
	return cmd
}

func (c *historyCommand) run(ctx context.Context, con *console, args []string) error {
	c.offline.WithFailed = true
	// A small question is mostly the start of git, so that goes first.
	openGit := sync.OnceValues(func() (*gitstore.Directory, error) { return gitstore.OpenHistory(ctx, c.offline.dir) })
	go func() { _, _ = openGit() }()
	last, err := c.offline.openUnfiltered(ctx, con)
	if err != nil {
		return err
	} else if last.Single {
		return hint.With(fmt.Errorf("%s is not a directory", c.offline.dir), "give its directory to --dir, and the host as an argument")
	}
	dir, err := openGit()
	if err != nil {
		return err
	}
	var since gitstore.Moment
	if c.since != "" {
		if since, err = parseMoment(c.since, last.Now); err != nil {
			return err
		} else if since.Time.After(last.Now) {
			return fmt.Errorf("--since %s is later than --at %s", c.since, c.offline.at)
		}
	}
	if len(args) > 0 {
		dir.Followed = args[0]
	}
	var complete bool
	if c.question.Versions, complete, err = dir.Span(ctx, since, c.offline.At); err != nil {
		return err
	}
	everyHost := last.Names
	if err := c.choose(ctx, con, dir, last, args); err != nil {
		return err
	}
	result, err := history.Changes(ctx, dir, c.question)
	if err != nil {
		return err
	}
	// Against itself, the last fleet shows what is unknown to the end. That it is old hides nothing of the past.
	if last.MaxAge == 0 {
		last.MaxAge = store.NoMaxAge
	}
	standing, err := diff.Fleets(ctx, last, last, c.question.Options)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(result.Rows, func(r history.Row) bool { return len(r.Path) > 0 }) {
		if err := checkHistoryPath(con, last, everyHost, args, standing.Unmatched); err != nil {
			return err
		}
	}
	if err := output.Table(con.stdout, c.format, historyColumns(c.format), append([]history.Row{}, result.Rows...)); err != nil {
		return err
	}
	return c.conclude(con, result, standing, complete)
}

// choose reads the arguments into the question, and narrows the last fleet to its hosts.
func (c *historyCommand) choose(ctx context.Context, con *console, dir *gitstore.Directory, last *store.Fleet, args []string) error {
	isHost := len(args) > 0 && slices.Contains(last.Names, args[0])
	if len(args) > 0 && !isHost && c.offline.Hosts == nil {
		files, err := dir.SnapshotsOfFollowed(c.question.Versions)
		if err != nil {
			return err
		}
		isHost = slices.ContainsFunc(files, func(file git.Entry) bool { return file.ID != "" })
	}
	if isHost {
		c.question.Hosts, args = args[:1], args[1:]
		last.Names = slices.DeleteFunc(slices.Clone(last.Names), func(name string) bool { return name != c.question.Hosts[0] })
	} else if len(args) == 2 {
		return hint.With(fmt.Errorf("%s is not among the hosts in these commits", args[0]), hostHint(args[0], last.Names))
	}
	if len(args) > 0 {
		path, err := filter.ParsePath(args[0])
		if err != nil {
			return err
		}
		c.question.Only = []factpath.Path{path}
	}
	if err := c.offline.narrow(ctx, con, last); err != nil {
		return err
	}
	if c.offline.Hosts != nil || c.offline.filtered() {
		c.question.Hosts = last.Names
	}
	if c.offline.At.IsZero() {
		c.question.Present = last
	}
	return nil
}

// checkHistoryPath refuses a path at which nothing was ever compared, unless it is spelled as declared.
func checkHistoryPath(con *console, last *store.Fleet, hosts, args []string, unmatched []diff.Unmatched) error {
	if len(unmatched) == 0 {
		return nil
	}
	path := unmatched[0].Path
	switch meant := query.Suggest(last, path); {
	case unmatched[0].LeftOut:
		return hint.With(fmt.Errorf("%s names only facts that are not compared", path), leftOutHint)
	case query.IsDeclared(path):
		con.warn("no host has " + path.String())
		return nil
	case meant != nil:
		return hint.With(fmt.Errorf("no host has %s in these commits", path), pathHint(meant))
	case len(args) == 1:
		return hint.With(fmt.Errorf("%s is neither a host nor a fact in these commits", args[0]), hostHint(args[0], hosts))
	default:
		return hint.With(fmt.Errorf("%s has no %s in these commits", args[0], path), showHint)
	}
}

func (c *historyCommand) conclude(con *console, result *history.Result, standing *diff.Result, complete bool) error {
	con.reportFreshness(standing.New)
	con.warnHosts(result.Upgraded, "the snapshots were written by different releases; facts that only one knows were not compared")
	unknown := query.Reasons{}
	for _, row := range standing.Rows {
		_, reason, _ := strings.Cut(row.Reason, ": ")
		for _, host := range row.Hosts {
			unknown.Add(host, query.Because(row.Path, reason))
		}
	}
	incomplete := con.reportUnknown(unknown) || !complete
	first := c.question.Versions[0]
	if !complete {
		con.printError(withGitHint(fmt.Errorf("%w, so changes before %s are missing", gitstore.ErrShallow, first.Time.Format(time.RFC3339))))
	}
	known := 0
	for _, row := range result.Rows {
		if row.Kind == diff.Unknown {
			incomplete = true
		} else {
			known++
		}
	}
	found := english.Plural(known, "change", "")
	if incomplete {
		found = english.Plural(known, "known change", "")
	}
	con.say(fmt.Sprintf("%s in %s after %s of %s", found, english.Plural(len(c.question.Versions)-1, "commit", ""), first.Short(), first.Time.Format(time.RFC3339)))
	return outcome(false, incomplete)
}

func historyColumns(format output.Format) []output.Column[history.Row] {
	layout, idLength := "2006-01-02 15:04Z", 10
	if format == output.CSV {
		layout, idLength = time.RFC3339, 64
	}
	columns := []output.Column[history.Row]{
		{Title: "time", Cell: func(r history.Row) string { return r.Time.Format(layout) }},
		{Title: "revision", Cell: func(r history.Row) string {
			if r.Revision == history.Uncommitted {
				return r.Revision
			}
			return r.Revision[:min(len(r.Revision), idLength)]
		}},
	}
	for _, column := range diffColumns(format) {
		columns = append(columns, output.Column[history.Row]{Title: column.Title, Cell: func(r history.Row) string { return column.Cell(r.Row) }})
	}
	return columns
}
