package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/rosebed/rosebed/internal/decode"
	"github.com/rosebed/rosebed/internal/equip"
	"github.com/rosebed/rosebed/internal/fail"
	"github.com/rosebed/rosebed/internal/health"
	"github.com/rosebed/rosebed/internal/spec"
)

// maxFile bounds each file of settings.
const maxFile = 1 << 20

// given is a setting's text and where it stands, for errors.
type given struct {
	raw, where string
	// node replaces raw for a structured setting that stands in file.
	node *yaml.Node
	file string
	// parts knows the lines within a structured setting, once that has been read.
	parts *decode.Decoder
}

// layer is what one source gives, by setting name.
type layer map[string]given

// put ignores an empty value, which is how CI systems spell "not given".
func (l layer) put(name, raw, where string) {
	if raw = strings.TrimSpace(raw); raw != "" {
		l[name] = given{raw: raw, where: where}
	}
}

// Load reads every source. Its error, which is permanent, lists every problem of the
// settings that flags has, beginning with the caller's own.
func Load(flags *pflag.FlagSet, problems ...error) (*Settings, error) {
	return loadWith(flagLayer(flags), usedBy(flags), problems)
}

// dispensable are the settings that have no say in what a teardown deletes. A cluster knows its own region.
var dispensable = []string{
	"region", "poll", "retry-for", "request-timeout", "down-timeout", "time-scale", "cluster-ca", "verbose", "trace", "artifacts", awsKeys,
}

// LoadForTeardown is Load for a command that deletes a cluster, which must not bill on because of a mistake in a
// dispensable setting. It goes on without such a value, and returns the mistakes for the user to see.
func LoadForTeardown(flags *pflag.FlagSet, problems ...error) (_ *Settings, ignored []error, _ error) {
	s, problems := read(flagLayer(flags), usedBy(flags), problems)
	s.Cluster = s.Cluster.WithoutBadRegions()
	var fatal []error
	for _, problem := range problems {
		if m := (mistake{}); errors.As(problem, &m) && slices.Contains(dispensable, m.setting) {
			ignored = append(ignored, problem)
		} else {
			fatal = append(fatal, problem)
		}
	}
	return s, ignored, Invalid(fatal...)
}

// Option is a setting that a program gives in place of a flag.
type Option struct {
	// Setting is the name of the flag, and Field that which the program knows it by.
	Setting, Field string
	// Value is spelt as for the flag. An empty one is not given.
	Value string
}

// LoadOptions is Load for a program that asks for a cluster.
func LoadOptions(options []Option, problems ...error) (*Settings, error) {
	args := layer{}
	for _, o := range options {
		args.put(o.Setting, o.Value, o.Field)
	}
	return loadWith(args, func(string) bool { return true }, problems)
}

func flagLayer(flags *pflag.FlagSet) layer {
	args := layer{}
	for _, s := range All {
		if f := flags.Lookup(s.Name); f != nil && f.Changed && f.Annotations[SectionAnnotation] != nil {
			args.put(s.Name, f.Value.String(), "--"+s.Name)
		}
	}
	return args
}

// awsKeys stands where a setting's name does, for the AWS keys in the Konflux secret.
const awsKeys = "aws-keys"

// usedBy tells which settings a command uses. One that can create a cluster uses them all.
func usedBy(flags *pflag.FlagSet) func(setting string) bool {
	canCreate := flags.Lookup("subnets") != nil
	return func(setting string) bool {
		return canCreate || flags.Lookup(setting) != nil || setting == "time-scale" || setting == awsKeys
	}
}

// mistake is a problem with one setting, which stops only the commands that use it.
type mistake struct {
	// setting is empty for a mistake that is in no one setting, such as a key that resembles none.
	setting string
	error
}

func (m mistake) Unwrap() error { return m.error }

func loadWith(args layer, uses func(setting string) bool, problems []error) (*Settings, error) {
	s, problems := read(args, uses, problems)
	return s, Invalid(problems...)
}

// read returns the settings, and adds the problems of those that are used to the caller's. Some of them may be nil.
func read(args layer, uses func(setting string) bool, problems []error) (*Settings, []error) {
	defaults, env := layer{}, layer{}
	for _, s := range All {
		defaults.put(s.Name, s.Default, "")
		env.put(s.Name, os.Getenv(s.Variable()), s.Variable())
	}
	files, err := readFiles(cmp.Or(args["config"].raw, env["config"].raw))
	for _, p := range fail.Problems(err) {
		problems = append(problems, p.Err)
	}

	s, errs := merge(defaults, slices.Concat(files, []layer{env, args}))
	if s.KonfluxSecret != "" {
		secret, credentials, err := readKonfluxSecret(s.KonfluxSecret, s.OwnIdentity)
		if credentials.NoAWS != nil {
			problems = append(problems, mistake{awsKeys, credentials.NoAWS})
		}
		problems = append(problems, err)
		s, errs = merge(defaults, slices.Concat(files, []layer{secret, env, args}))
		s.Credentials = credentials
	}
	s.flags, s.StateDir = args, cmp.Or(s.StateDir, defaultStateDir())

	problems = slices.Concat(problems, errs, s.validate(uses))
	return s, slices.DeleteFunc(problems, func(err error) bool {
		var m mistake
		return errors.As(err, &m) && !uses(m.setting)
	})
}

// merge applies layers, weakest first, over the defaults.
func merge(defaults layer, layers []layer) (*Settings, []error) {
	s := &Settings{given: map[string]bool{}, sources: layer{}}
	errs := s.apply(defaults)
	var cluster spec.Cluster
	for _, l := range layers {
		s.Cluster = spec.Cluster{}
		errs = append(errs, s.apply(l)...)
		if len(s.Cluster.Placements) > 0 && len(s.Cluster.Subnets) > 0 {
			errs = append(errs, mistake{"placements", fmt.Errorf("placements: give them or subnets, not both (%s)", l["placements"].where)})
		}
		cluster = s.Cluster.Or(cluster)
		for name := range l {
			s.given[name] = true
		}
	}
	s.Cluster = cluster
	return s, errs
}

func (s *Settings) apply(l layer) (errs []error) {
	for _, setting := range All {
		g, ok := l[setting.Name]
		if !ok {
			continue
		}
		switch {
		case setting.target != nil:
			for _, err := range s.setStructured(setting, &g) {
				errs = append(errs, mistake{setting.Name, err})
			}
		case setting.set != nil:
			if err := setting.set(s, g.raw); err != nil {
				errs = append(errs, mistake{setting.Name, fmt.Errorf("%s: %w (%s)", setting.Name, err, g.where)})
			}
		}
		s.sources[setting.Name] = g
	}
	return errs
}

// validate holds the cluster settings to ROSA's rules only for a command that
// could create one: `wait` may be asked for a single node.
func (s *Settings) validate(uses func(setting string) bool) (errs []error) {
	cluster := spec.Cluster{Region: s.Cluster.Region}
	if uses("subnets") {
		cluster = s.Cluster
	}
	var unreadable []spec.Problem
	s.Content, unreadable = equip.Load(cluster, equip.Disk)
	errs = s.locate(append(cluster.Problems(), unreadable...))
	if s.Owner != "" {
		errs = append(errs, spec.ValidateOwner(s.Owner))
	}
	if !s.Given("ttl") {
		s.TTL = min(s.TTL, s.MaxTTL)
	} else if s.TTL > s.MaxTTL && uses("ttl") {
		errs = append(errs, fmt.Errorf("ttl: %s is more than max-ttl, %s", s.TTL, s.MaxTTL))
	}
	if s.NeedIn > spec.MaxNotice && uses("need-in") {
		errs = append(errs, fmt.Errorf("need-in: %s is more than the longest notice, %s", s.NeedIn, spec.MaxNotice))
	}
	if s.Flagged("need-in") && s.Ready != health.None {
		errs = append(errs, errors.New("need-in: a notice returns at once, so give --ready none; a later `up` or `run` of that name takes it"))
	}
	settles := uses("settle") && s.Ready >= health.Nodes
	if bothGiven := s.Given("settle") && s.Given("timeout"); settles && bothGiven && s.Settle >= s.Timeout {
		errs = append(errs, fmt.Errorf("settle: %s leaves no time within timeout, %s", s.Settle, s.Timeout))
	}
	return errs
}

// Invalid makes one permanent error of the problems that are not nil.
func Invalid(problems ...error) error {
	err := errors.Join(problems...)
	if err != nil && strings.Contains(err.Error(), "\n") {
		err = fmt.Errorf("these settings are invalid:\n%w", err)
	}
	return fail.Invalid.Wrap(err)
}

// defaultStateDir follows the XDG convention. A container's user may have no
// home, or one that is the read-only root.
func defaultStateDir() string {
	if dir := os.Getenv("XDG_STATE_HOME"); dir != "" {
		return filepath.Join(dir, "rosebed")
	}
	if home, err := os.UserHomeDir(); err == nil && home != "/" {
		return filepath.Join(home, ".local", "state", "rosebed")
	}
	return filepath.Join(os.TempDir(), fmt.Sprintf("rosebed-%d", os.Getuid()))
}
