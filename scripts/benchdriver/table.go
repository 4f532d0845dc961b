//go:build unix

package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A row with no target is there for information.
type row struct{ measure, target, hostmux, baselines, verdict string }

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}

func markdown(rows []row) string {
	var table strings.Builder
	table.WriteString("| Measure | Target | hostmux | Baselines | Result |\n|---|---|---|---|---|\n")
	for _, r := range rows {
		fmt.Fprintf(&table, "| %s | %s | %s | %s | %s |\n", r.measure, r.target, r.hostmux, r.baselines, r.verdict)
	}
	return table.String()
}

// list gives each contender's name and figure.
func list(timings []timing, figure func(time.Duration) string) string {
	var parts []string
	for _, t := range timings {
		parts = append(parts, t.name+" "+figure(t.took))
	}
	return strings.Join(parts, "; ")
}

// relativeTo shows a time, and in brackets its ratio to another.
func relativeTo(base time.Duration) func(time.Duration) string {
	return func(took time.Duration) string { return fmt.Sprintf("%s (%.2f)", duration(took), ratio(took, base)) }
}

func duration(d time.Duration) string {
	if d >= time.Second {
		return threeDigits(d.Seconds()) + " s"
	}
	return threeDigits(ratio(d, time.Millisecond)) + " ms"
}

const megabyte = 1_000_000

func size(bytes int64) string {
	if bytes >= 1000*megabyte {
		return threeDigits(ratio(bytes, 1000*megabyte)) + " GB"
	}
	return threeDigits(ratio(bytes, megabyte)) + " MB"
}

func threeDigits(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// number groups the thousands of a count below a million.
func number(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%d,%03d", n/1000, n%1000)
}
