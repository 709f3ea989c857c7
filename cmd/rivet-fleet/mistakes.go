package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rivet-fleet/rivet-fleet/internal/hint"
	"github.com/rivet-fleet/rivet-fleet/internal/suggest"
	"github.com/rivet-fleet/rivet-fleet/snapshot/factpath"
)

// refuseUnknownCommands gives exit code 2 where cobra would print the help and succeed.
func refuseUnknownCommands(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, cmd := range append(slices.Clone(root.Commands()), root) {
		switch {
		case cmd.HasSubCommands():
			cmd.Args = noOtherCommand
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		case cmd.Name() == "help":
			cmd.Args = func(_ *cobra.Command, topic []string) error {
				found, rest, err := root.Find(topic)
				return cmp.Or(err, noOtherCommand(found, rest))
			}
		}
	}
}

func noOtherCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	err := fmt.Errorf("%s has no command %q", cmd.CommandPath(), args[0])
	if meant := suggest.Closest(args[0], slices.Values(names)); meant != "" {
		return hint.With(err, fmt.Sprintf("did you mean %q?", meant))
	}
	if cmd.Flags().Lookup(args[0]) != nil {
		return hint.With(err, "did you mean --"+args[0]+"?")
	}
	return hint.With(err, seeHelp(cmd))
}

func explainFlagError(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		// A mistyped command makes all of its flags unknown.
		if words := cmd.Flags().Args(); cmd.HasSubCommands() && len(words) > 0 {
			return noOtherCommand(cmd, words)
		}
		if meant := flagMeant(cmd.Flags(), unknown.GetSpecifiedName()); meant != "" {
			return hint.With(err, "did you mean --"+meant+"?")
		}
	}
	return hint.With(err, seeHelp(cmd))
}

// flagMeant knows Ansible's words and those of our other commands, beside slips of the finger.
func flagMeant(flags *pflag.FlagSet, typed string) string {
	synonyms := map[string]string{
		"f": "parallel", "forks": "parallel", "b": "sudo", "become": "sudo", "T": "connect-timeout",
		"private-key": "identity", "key-file": "identity", "ask-pass": "ask-password", "ask-become-pass": "ask-sudo-password",
		"tree": "out", "output": "out", "dir": "out", "d": "out", "out": "dir", "json": "format",
	}
	if flags.Lookup(synonyms[typed]) != nil {
		return synonyms[typed]
	}
	if len(typed) == 1 {
		return ""
	}
	var names []string
	flags.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	return suggest.Closest(typed, slices.Values(names))
}

func seeHelp(cmd *cobra.Command) string { return "see " + cmd.CommandPath() + " --help" }

const (
	showHint    = "rivet-fleet show HOST lists a host's facts"
	leftOutHint = "add --volatile if they are volatile or transient, or change --ignore"
)

// pathHint takes what query.Suggest found, which may be nothing.
func pathHint(meant factpath.Path) string {
	if meant == nil {
		return showHint
	}
	return "did you mean " + meant.String() + "?"
}

func hostHint(name string, hosts []string) string {
	return suggest.Hint(name, slices.Values(hosts), "rivet-fleet find lists the hosts")
}
