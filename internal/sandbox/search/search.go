// Package search evaluates OCM's SQL-like search language, and the wildcards of
// AWS's filters.
package search

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Field returns an item's values for one name. It may have none, or several.
type Field[T any] func(T) []string

// Compile turns a search into a test. Lookup returns nil for a field that cannot
// be searched. An empty search matches everything.
func Compile[T any](query string, lookup func(name string) Field[T]) (func(T) bool, error) {
	p := &parser[T]{tokens: tokenizer().FindAllString(query, -1), lookup: lookup}
	if len(p.tokens) == 0 {
		return func(T) bool { return true }, nil
	}
	test := p.or()
	if len(p.tokens) > 0 {
		p.fail("the end")
	}
	return test, p.err
}

// A token is a quoted string, an operator, a word, or any other one character.
var tokenizer = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`'(?:[^']|'')*'|[<>!~]=|<>|[\w.]+|\S`)
})

// parser descends recursively. After its first error it has no tokens left.
type parser[T any] struct {
	tokens []string
	lookup func(string) Field[T]
	err    error
}

func (p *parser[T]) peek() string {
	if len(p.tokens) == 0 {
		return ""
	}
	return p.tokens[0]
}

func (p *parser[T]) accept(word string) bool {
	found := strings.EqualFold(p.peek(), word)
	if found {
		p.tokens = p.tokens[1:]
	}
	return found
}

func (p *parser[T]) expect(word string) {
	if !p.accept(word) {
		p.fail("'" + word + "'")
	}
}

func (p *parser[T]) fail(wanted string) {
	if p.err == nil {
		p.err = fmt.Errorf("expected %s but found %q", wanted, p.peek())
	}
	p.tokens = nil
}

func (p *parser[T]) or() func(T) bool {
	tests := p.series("or", p.and)
	return func(item T) bool {
		return slices.ContainsFunc(tests, func(test func(T) bool) bool { return test(item) })
	}
}

func (p *parser[T]) and() func(T) bool {
	tests := p.series("and", p.term)
	return func(item T) bool {
		return !slices.ContainsFunc(tests, func(test func(T) bool) bool { return !test(item) })
	}
}

func (p *parser[T]) series(word string, operand func() func(T) bool) []func(T) bool {
	tests := []func(T) bool{operand()}
	for p.accept(word) {
		tests = append(tests, operand())
	}
	return tests
}

func (p *parser[T]) term() func(T) bool {
	if p.accept("not") {
		test := p.term()
		return func(item T) bool { return !test(item) }
	}
	if p.accept("(") {
		defer p.expect(")")
		return p.or()
	}
	field := p.lookup(p.peek())
	if field == nil {
		p.fail("a field that can be searched")
		return nil
	}
	p.tokens = p.tokens[1:]
	if p.accept("is") {
		present := p.accept("not")
		p.expect("null")
		return func(item T) bool { return len(field(item)) > 0 == present }
	}
	negated := p.accept("not")
	test := p.comparison()
	// As with SQL's NULL, no comparison holds of a field without a value.
	return func(item T) bool {
		return slices.ContainsFunc(field(item), func(value string) bool { return test(value) != negated })
	}
}

var operators = map[string]func(value, literal string) bool{
	"=":     func(v, l string) bool { return v == l },
	"!=":    func(v, l string) bool { return v != l },
	"<>":    func(v, l string) bool { return v != l },
	"<":     func(v, l string) bool { return v < l },
	"<=":    func(v, l string) bool { return v <= l },
	">":     func(v, l string) bool { return v > l },
	">=":    func(v, l string) bool { return v >= l },
	"~=":    strings.Contains,
	"like":  func(v, l string) bool { return like(l, v) },
	"ilike": func(v, l string) bool { return like(strings.ToLower(l), strings.ToLower(v)) },
}

func (p *parser[T]) comparison() func(string) bool {
	if p.accept("in") {
		p.expect("(")
		set := map[string]bool{p.literal(): true}
		for p.accept(",") {
			set[p.literal()] = true
		}
		p.expect(")")
		return func(value string) bool { return set[value] }
	}
	compare, ok := operators[strings.ToLower(p.peek())]
	if !ok {
		p.fail("an operator")
		return nil
	}
	p.tokens = p.tokens[1:]
	literal := p.literal()
	return func(value string) bool { return compare(value, literal) }
}

func (p *parser[T]) literal() string {
	token := p.peek()
	if len(token) < 2 || token[0] != '\'' {
		p.fail("a value in single quotes")
		return ""
	}
	p.tokens = p.tokens[1:]
	return strings.ReplaceAll(token[1:len(token)-1], "''", "'")
}
