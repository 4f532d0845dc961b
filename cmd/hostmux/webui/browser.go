package webui

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"hostmux/runner"
)

// noBrowser means that no browser could be opened on this machine.
const noBrowser runner.Code = "NO_BROWSER"

// launchGrace is how long a launcher has to fail. One that still runs then is
// taken to be the browser itself.
const launchGrace = 2 * time.Second

// OpenBrowser shows the page in $BROWSER, or else in the desktop's browser. Its
// error never holds the token.
func (s *Server) OpenBrowser() error {
	err := runner.Errorf(noBrowser, "there is no display to open a browser on")
	for _, launcher := range launchers() {
		link := s.origin() + "/#ticket=" + s.access.issueTicket(time.Now())
		cause := launch(launcher, link)
		if cause == nil {
			return nil
		}
		err = runner.Errorf(noBrowser, "%s did not open a browser: %w", launcher[0], cause)
	}
	return err.WithHint("Set BROWSER, or run `hostmux config --ui` in a terminal and open the link that it prints.")
}

// launchers lists the command lines to try. By convention $BROWSER is a list
// like PATH, of commands in which %s may stand for the link.
func launchers() [][]string {
	var chosen [][]string
	for _, command := range filepath.SplitList(os.Getenv("BROWSER")) {
		if _, err := exec.LookPath(command); err == nil {
			chosen = append(chosen, []string{command})
		} else if words := strings.Fields(command); len(words) > 0 {
			chosen = append(chosen, words)
		}
	}
	switch {
	case len(chosen) > 0:
		return chosen
	case runtime.GOOS == "darwin":
		return [][]string{{"open"}}
	case runtime.GOOS == "windows":
		return [][]string{{"rundll32", "url.dll,FileProtocolHandler"}}
	}
	if os.Getenv("WSL_DISTRO_NAME") != "" {
		chosen = append(chosen, []string{"wslview"}, []string{"rundll32.exe", "url.dll,FileProtocolHandler"})
	}
	if os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "" {
		chosen = append(chosen, []string{"xdg-open"})
	}
	return chosen
}

// launch gives the program none of our streams: stdout may be carrying MCP.
func launch(launcher []string, link string) error {
	var args []string
	for _, arg := range launcher[1:] {
		args = append(args, strings.ReplaceAll(arg, "%s", link))
	}
	if slices.Equal(args, launcher[1:]) {
		args = append(args, link)
	}
	command := exec.Command(launcher[0], args...)
	command.SysProcAttr = detached()
	if err := command.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	select {
	case err := <-ended:
		return err
	case <-time.After(launchGrace):
		return nil
	}
}
