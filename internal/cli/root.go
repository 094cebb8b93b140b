// Package cli is rosebed's command line: flags in, one call, result out.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/rosebed/rosebed/internal/fail"
	"github.com/rosebed/rosebed/internal/redact"
	"github.com/rosebed/rosebed/internal/text"
)

// app is what every command is handed.
type app struct {
	stdin io.Reader
	// stdout takes the result and stderr the progress.
	stdout, stderr io.Writer
	format         format
}

// Main runs one command line and returns its exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr}
	ctx, stop := notifyContext()
	defer stop()

	root := a.root()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	// An error from before a command starts is cobra's, about the command line.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started {
		err = fail.Permanentf("%w\nSee '%s --help'.", err, cmd.CommandPath())
	}
	return a.exit(ctx, err)
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "rosebed",
		Short: "Give a CI job a healthy ROSA HCP cluster, and leave nothing billing",
		Example: `  rosebed run --sandbox                    # try it, with no account
  rosebed run --version 4.19 -- make e2e   # a real cluster for one command`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		a.waitCommand(), a.explainCommand(), a.gatherCommand(), a.doctorCommand(),
		a.reapCommand(), a.poolCommand(), a.sandboxCommand(),
	)
	return root
}

// exitError ends the process with a code of its own, and prints err if there is one.
type exitError struct {
	code int
	err  error
}

func (e exitError) Error() string {
	if e.err == nil {
		return ""
	}
	return e.err.Error()
}

func (e exitError) Unwrap() error { return e.err }

// exit prints err and turns it into the documented exit code.
func (a *app) exit(ctx context.Context, err error) int {
	if err == nil {
		return 0
	}
	prefix := "rosebed: "
	for line := range strings.Lines(redact.String(err.Error())) {
		fmt.Fprintln(a.stderr, prefix+text.Line(line))
		prefix = "  "
	}
	var sig signalError
	var coded exitError
	switch {
	case errors.As(context.Cause(ctx), &sig):
		return 128 + int(sig.signal)
	case errors.As(err, &coded):
		return coded.code
	case fail.IsPermanent(err):
		return 2
	}
	return 1
}

// signalError is the cause of a context that a signal ended.
type signalError struct{ signal syscall.Signal }

func (s signalError) Error() string { return "stopped by signal: " + s.signal.String() }

var stopSignals = []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}

// notifyContext ends at the first stop signal. Later ones are swallowed: CI
// sends several, and none may cut short the teardown that the first one began.
func notifyContext() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, stopSignals...)
	go func() {
		select {
		case sig := <-signals:
			cancel(signalError{sig.(syscall.Signal)})
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		cancel(nil)
	}
}
