//go:build unix

package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestMedian(t *testing.T) {
	for want, samples := range map[int64][]int64{7: {7}, 3: {900, 1, 3}, 5: {6, 900, 4, 1}} {
		if got := median(samples); got != want {
			t.Errorf("the median of %v is %d, not %d", samples, got, want)
		}
	}
}

func TestFigures(t *testing.T) {
	for _, figure := range [][2]string{
		{duration(2846 * time.Microsecond), "2.85 ms"},
		{duration(999700 * time.Microsecond), "1000 ms"},
		{duration(12340 * time.Millisecond), "12.3 s"},
		{size(25 << 20), "26.2 MB"},
		{size(1000 * megabyte), "1 GB"},
		{number(10005), "10,005"},
		{inRoundTrips(56 * time.Millisecond), "56 ms (1.12)"},
		{roundTripRow(timing{took: 60 * time.Millisecond}, 1.2).verdict, "met"},
		{roundTripRow(timing{took: 60*time.Millisecond + 1}, 1.2).verdict, "MISSED"},
	} {
		if figure[0] != figure[1] {
			t.Errorf("got %q, want %q", figure[0], figure[1])
		}
	}
}

func TestTurnsRotateAndLeaveOutWarmUps(t *testing.T) {
	var order string
	giving := func(name string, times ...time.Duration) contender {
		return contender{name, func() (time.Duration, error) {
			order += name
			return times[strings.Count(order, name)-1], nil
		}}
	}
	got, err := schedule{warmUps: 1, rounds: 2}.run(t.Context(), giving("a", 900, 2, 4), giving("b", 900, 10, 30))
	if want := []timing{{"a", 3}, {"b", 20}}; err != nil || order != "abbaab" || !slices.Equal(got, want) {
		t.Errorf("got %v in the order %s, and error %v", got, order, err)
	}
}

func TestWrongAnswerFailsTheMeasure(t *testing.T) {
	wrong := contender{"a", func() (time.Duration, error) { return 1, expect("ok12\n", "ok1\n") }}
	if _, err := (schedule{warmUps: 1, rounds: 1}).run(t.Context(), wrong); err == nil {
		t.Error("a wrong answer passed")
	}
}

func TestChecksumCoversNamesAndContents(t *testing.T) {
	sum := func(name, content string) uint32 {
		dir := t.TempDir()
		written := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)
		sum, err := checksum(dir)
		if err := errors.Join(written, err); err != nil {
			t.Fatal(err)
		}
		return sum
	}
	if base := sum("a", "x"); base != sum("a", "x") || base == sum("b", "x") || base == sum("a", "y") {
		t.Error("the checksum does not tell equal trees from different ones")
	}
}

func TestHelpListsEveryMeasure(t *testing.T) {
	script, err := os.ReadFile("../bench")
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range allMeasures() {
		if !strings.Contains(string(script), "\n#   "+m.name+" ") {
			t.Errorf("scripts/bench --help lacks %s", m.name)
		}
	}
}

func TestScaleRunsOnlyWhenNamed(t *testing.T) {
	isScale := func(m measure) bool { return m.name == scaleMeasure }
	if chosen, err := selectMeasures(nil); err != nil || len(chosen) != len(allMeasures())-1 || slices.ContainsFunc(chosen, isScale) {
		t.Errorf("by default: %v, %v", chosen, err)
	}
	if chosen, err := selectMeasures([]string{scaleMeasure}); err != nil || len(chosen) != 1 || !isScale(chosen[0]) {
		t.Errorf("by name: %v, %v", chosen, err)
	}
}
