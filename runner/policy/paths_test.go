package policy

import (
	"slices"
	"testing"
)

func TestPathAnchors(t *testing.T) {
	rules := Strictest(
		Rules{Mode: Open, DeniedPaths: []string{"/etc/ssl/private/**", "~/.ssh/", "~/*.key", "*.pem", "**/.env", "/*.img", "/etc/shadow"}},
		Rules{Mode: Open, DeniedPaths: []string{"/etc/shadow", "/srv/app-?/keys"}})
	want := []string{"/etc/ssl/private", "~/.ssh", "~", "/", "/etc/shadow", "/srv"}
	if got := rules.PathAnchors(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if open().HasDeniedPaths() || !Strictest(open(), Rules{Mode: Open, DeniedPaths: []string{"*.pem"}}).HasDeniedPaths() {
		t.Error("HasDeniedPaths is wrong")
	}
}

func TestPathGuard(t *testing.T) {
	resolved := map[string]string{"~": "/home/a*", "~/.ssh": "/data/keys", "/etc": "/private/etc"}
	for _, c := range []struct {
		rule            string
		denied, allowed []string
	}{
		{"/etc/shadow", []string{"/etc/shadow", "/etc//./shadow", "/tmp/../etc/shadow", "relative"}, []string{"/etc/shadow-", "/etc", "/x/etc/shadow"}},
		{"/srv/keys/", []string{"/srv/keys", "/srv/keys/a/b"}, []string{"/srv/keys2"}},
		{"/srv/keys/**", []string{"/srv/keys", "/srv/keys/a\nb/c"}, []string{"/srv", "/srv/keys2"}},
		{"/etc/*.key", []string{"/etc/a.key", "/private/etc/.key", "/etc/a.key/b", "/etc/\xff.key"}, []string{"/etc/a/b.key", "/etc/akey", "/etcx/a.key"}},
		{"/srv/**/id_?", []string{"/srv/id_a", "/srv/a/b/id_é"}, []string{"/srv/id_ab", "/srv/xid_a"}},
		{"/srv/**.pem", []string{"/srv/a.pem", "/srv/a/b.pem"}, []string{"/a.pem"}},
		{"/srv/*/[a]", []string{"/srv/x/[a]"}, []string{"/srv/x/a"}},
		{"*.pem", []string{"/a.pem", "/a/b/c.pem", "/a.pem/b"}, []string{"/a.pem2", "/"}},
		{".aws/credentials", []string{"/root/.aws/credentials"}, []string{"/root/x.aws/credentials"}},
		{"~/.ssh", []string{"/data/keys/id"}, []string{"/data"}},
		{"~/*.key", []string{"/home/a*/x.key"}, []string{"/home/ab/x.key"}},
		{"~/unresolved", []string{"/any/home/unresolved/x"}, []string{"/any/home"}},
		{"/", []string{"/", "/a"}, nil},
	} {
		guard := Rules{also: []Rules{{DeniedPaths: []string{c.rule}}}}.PathGuard(resolved)
		for _, path := range append(c.denied, c.allowed...) {
			if got := guard.Check(path); (got.Err() != nil) != slices.Contains(c.denied, path) {
				t.Errorf("rule %q, path %q: %s", c.rule, path, got.Reason)
			}
		}
	}
}
