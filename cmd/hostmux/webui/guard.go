package webui

import (
	"net"
	"net/http"
	"strconv"

	"hostmux/runner"
)

const maxBodyBytes = 1 << 20

// With Trusted Types on and no policy allowed, the browser refuses to turn any
// string into markup, so remote output cannot become anything but text.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// guard keeps out other sites, which the person's browser would let reach
// loopback: by their own name pointed at it (Host), or by ours (Origin).
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentSecurityPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")

		origin := r.Header.Get("Origin")
		if !s.isOwnHost(r.Host) || origin != "" && origin != "http://"+r.Host {
			writeError(w, runner.Errorf(runner.PermissionDenied, "the web UI answers only its own page at %s", s.origin()).
				WithHint("Open the link that `hostmux config --ui` prints. A tunnel must use the same port at both ends."))
			return
		}
		r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
		next.ServeHTTP(w, r)
	})
}

func (s *Server) isOwnHost(host string) bool {
	name, port, err := net.SplitHostPort(host)
	if err != nil {
		name, port = host, "80"
	}
	return port == strconv.Itoa(s.address.Port) && (name == "127.0.0.1" || name == "localhost")
}
