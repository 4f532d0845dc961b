package history

import (
	"strings"
	"testing"

	"hostmux/runner"
)

func TestASecretThatTheOutputBoundCutsThroughIsNotStored(t *testing.T) {
	const secret = "SECRETVALUE"
	for limit := 2; limit < 4*len(secret); limit++ {
		bounded, _ := runner.CutMiddle(secret+strings.Repeat(".", 100)+secret, limit)
		stored := strings.ReplaceAll(rules{secrets: []string{secret}}.clean(bounded, maxOutputLength), redacted, "")
		if strings.ContainsAny(stored, secret) {
			t.Errorf("within %d bytes, %q is stored", limit, stored)
		}
	}
}
