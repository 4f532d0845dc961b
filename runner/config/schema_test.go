package config

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
)

// An outside validator must judge every key and kind of value as loading does.
func TestSchemaAgreesWithValidation(t *testing.T) {
	sandbox(t)
	var schema jsonschema.Schema
	must(t, json.Unmarshal(Schema(), &schema))
	resolved, err := schema.Resolve(nil)
	must(t, err)

	values := []string{`null`, `true`, `0`, `-1`, `22`, `1.5`, `70000`, `"open"`, `"ssh"`, `[]`, `[1]`, `{}`, `{"1 A": {}}`, `{"exec": false}`}
	var walk func(s *shape, template string)
	walk = func(s *shape, template string) {
		for _, value := range values {
			text := fmt.Sprintf(template, value)
			var instance any
			must(t, json.Unmarshal([]byte(text), &instance))
			bySchema := resolved.Validate(instance)
			_, _, byLoader := newLoader(Options{}, origin{format: hostmuxFormat}).parse([]byte(text))
			if (bySchema == nil) != (byLoader == nil) {
				t.Errorf("%s\nschema: %v\nloader: %v", text, bySchema, byLoader)
			}
		}
		if s.names != nil {
			walk(s.element, fmt.Sprintf(template, `{"a": %s}`))
		}
		for _, f := range s.fields {
			walk(f.shape, fmt.Sprintf(template, `{"`+f.name+`": %s}`))
		}
	}
	walk(hostmuxShape(), "%s")
}

func TestNamePatternsAgreeWithTheirChecks(t *testing.T) {
	for _, rule := range []nameRule{hostNames(), variableNames()} {
		pattern := regexp.MustCompile(rule.pattern)
		names := []string{"", strings.Repeat("a", 64), strings.Repeat("a", 65)}
		for r := range rune(300) {
			names = append(names, string(r), "a"+string(r), "a"+string(r)+"a")
		}
		for _, name := range names {
			if pattern.MatchString(name) != rule.valid(name) {
				t.Errorf("%s and its check disagree on %q", pattern, name)
			}
		}
	}
}

func TestManual(t *testing.T) {
	content, err := os.ReadFile("../../docs/configuration.md")
	must(t, err)
	manual := string(content)
	var walk func(s *shape)
	walk = func(s *shape) {
		for _, f := range s.fields {
			contains(t, manual, f.name+"`")
			walk(f.shape)
		}
		if s.element != nil {
			walk(s.element)
		}
	}
	for _, format := range []Format{hostmuxFormat, terminaiFormat, sshpFormat} {
		walk(format.shape())
	}

	save(t, sandbox(t)+"/fleet.txt", "web1")
	examples := regexp.MustCompile("(?s)```jsonc\n(.*?)```").FindAllStringSubmatch(manual, -1)
	if len(examples) == 0 {
		t.Fatal("the manual has no examples")
	}
	for _, example := range examples {
		equal(t, load(t, Options{JSON: example[1], ListAliases: listing("db1", "db-old")}).Warnings, nil)
	}
}
