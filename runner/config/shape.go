package config

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"hostmux/runner"
)

// A shape says what a JSON value may be. Validation and the JSON Schema are
// both derived from it.
type shape struct {
	// kinds are the JSON Schema types allowed.
	kinds []string

	// A string is one of choices, if there are any, and passes check, which
	// returns what is wrong as a clause that starts with "must".
	choices []string
	check   func(text string) string

	min, max int

	// element is the shape of a list's items, or of the values of an object
	// whose keys the user chooses, within names.
	element *shape
	names   *nameRule
	// fields are the keys of any other object.
	fields []field
}

// A nameRule bounds the keys that a user chooses.
type nameRule struct {
	// pattern is for the schema and must agree with valid.
	pattern string
	valid   func(name string) bool
	code    runner.Code
	demand  string
}

// A field is a known key of an object.
type field struct {
	name  string
	shape *shape
	doc   string
	// key is hostmux's own name for a field that another format spells otherwise.
	key string
	// local marks a field that runs local programs or reaches local files.
	local bool
}

func stringShape(check func(string) string) *shape {
	return &shape{kinds: []string{"string"}, check: check}
}

func choiceShape[T ~string](choices ...T) *shape {
	s := stringShape(nil)
	for _, choice := range choices {
		s.choices = append(s.choices, string(choice))
	}
	return s
}

func booleanShape() *shape { return &shape{kinds: []string{"boolean"}} }

func integerShape(lowest, highest int) *shape {
	return &shape{kinds: []string{"integer"}, min: lowest, max: highest}
}

func listShape(element *shape) *shape { return &shape{kinds: []string{"array"}, element: element} }

func mapShape(names nameRule, element *shape) *shape {
	return &shape{kinds: []string{"object"}, names: &names, element: element}
}

func objectShape(groups ...[]field) *shape {
	return &shape{kinds: []string{"object"}, fields: slices.Concat(groups...)}
}

// or also admits another JSON Schema type.
func (s *shape) or(kind string) *shape {
	s.kinds = append(s.kinds, kind)
	return s
}

func (s *shape) field(name string) *field {
	for i := range s.fields {
		if s.fields[i].name == name {
			return &s.fields[i]
		}
	}
	return nil
}

// byKey finds a field by hostmux's own name for it.
func (s *shape) byKey(key string) *field {
	for i, f := range s.fields {
		if cmp.Or(f.key, f.name) == key {
			return &s.fields[i]
		}
	}
	return nil
}

func (s *shape) admits(kind hujson.Kind) bool {
	name := "boolean"
	switch kind {
	case '{':
		name = "object"
	case '[':
		name = "array"
	case '"':
		name = "string"
	case '0':
		name = "integer"
	case 'n':
		name = "null"
	}
	return slices.Contains(s.kinds, name)
}

// describe completes "must be".
func (s *shape) describe() string {
	if len(s.choices) > 0 {
		return `one of "` + strings.Join(s.choices, `", "`) + `"`
	}
	var kinds []string
	for _, kind := range s.kinds {
		switch kind {
		case "object":
			kind = "an object"
		case "array":
			kind = "a list"
		case "string":
			kind = "a string"
		case "boolean":
			kind = "true or false"
		case "integer":
			kind = fmt.Sprintf("a whole number from %d to %d", s.min, s.max)
		}
		kinds = append(kinds, kind)
	}
	return strings.Join(kinds, ", or ")
}

// nearest returns the known key that name is most likely a slip for.
func (s *shape) nearest(name string) string {
	name = strings.ToLower(name[:min(len(name), maxHostName)])
	best, lowest := "", math.MaxInt
	for _, f := range s.fields {
		known := strings.ToLower(f.name)
		distance := editDistance(name, known)
		// "hostname" means "host" and "username" means "user", however many edits away.
		if len(name) > 3 && (strings.HasPrefix(name, known) || strings.HasPrefix(known, name)) {
			distance = min(distance, 3)
		}
		if distance < lowest {
			best, lowest = f.name, distance
		}
	}
	return best
}

// editDistance counts insertions, deletions, changes and swaps of neighbours.
func editDistance(a, b string) int {
	older, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, above, row = above, row, older
		row[0] = i + 1
		for j := range len(b) {
			change := above[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, above[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
