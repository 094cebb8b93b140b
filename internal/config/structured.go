package config

import (
	"fmt"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rosebed/rosebed/internal/decode"
	"github.com/rosebed/rosebed/internal/spec"
)

// structured is a setting that is more than a word or a list of words. In a flag
// or a variable it is written as YAML too.
func structured[T any](field func(*Settings) *T) value {
	return value{Type: typeYAML, target: func(s *Settings) any { return field(s) }}
}

// setStructured fills the setting's field, and keeps the lines of its parts in g.
func (s *Settings) setStructured(setting Setting, g *given) (errs []error) {
	target, node := setting.target(s), g.node
	if node == nil {
		raw := g.raw
		// A repeated flag joins its values with commas.
		isList := strings.HasPrefix(raw, "[") || strings.HasPrefix(raw, "-")
		if reflect.TypeOf(target).Elem().Kind() == reflect.Slice && !isList && strings.Contains(raw, "{") {
			raw = "[" + raw + "]"
		}
		var document yaml.Node
		if err := yaml.Unmarshal([]byte(raw), &document); err != nil {
			return []error{fmt.Errorf("%s: %w (%s)", setting.Name, err, g.where)}
		} else if len(document.Content) == 0 {
			return nil
		}
		node = document.Content[0]
	}
	g.parts = &decode.Decoder{Spell: decode.Hyphenated}
	g.parts.Decode(setting.Name, node, target)
	for _, m := range g.parts.Mistakes {
		errs = append(errs, fmt.Errorf("%s (%s)", m.Text, g.placeOf(m.Line)))
	}
	return errs
}

func (g given) placeOf(line int) string {
	if g.file == "" {
		return g.where
	}
	return lineOf(g.file, line)
}

// locate adds to each problem where its setting was written, as exactly as that is known.
func (s *Settings) locate(problems []spec.Problem) (errs []error) {
	for _, problem := range problems {
		name := problem.Path[:strings.IndexAny(problem.Path+".", ".[")]
		switch g := s.sources[name]; {
		case g.parts != nil:
			problem.Text += " (" + g.placeOf(g.parts.Line(problem.Path)) + ")"
		case g.where != "":
			problem.Text += " (" + g.where + ")"
		}
		errs = append(errs, mistake{name, problem})
	}
	return errs
}
