//go:build unix

package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
)

// A contender does the measured thing once, checks the outcome, and says how
// long the thing alone took.
type contender struct {
	name string
	run  func() (time.Duration, error)
}

// A timing is a contender's median.
type timing struct {
	name string
	took time.Duration
}

// A schedule says how contenders take turns.
type schedule struct {
	// warmUps are rounds that do not count.
	warmUps, rounds int
	// calls is the most in a turn; zero means one.
	calls int
	// pause is the time between the calls of a turn.
	pause time.Duration
}

// betweenTurns keeps what one contender does after answering off the next one's clock.
const betweenTurns = 30 * time.Millisecond

// longestTurn stops a slow contender short of its calls, to bound the whole run.
const longestTurn = 250 * time.Millisecond

// run starts each round with the next contender, so that none is always first.
// The timings are in the order of the arguments.
func (s schedule) run(ctx context.Context, contenders ...contender) ([]timing, error) {
	samples := make([][]time.Duration, len(contenders))
	for round := range s.warmUps + s.rounds {
		for turn := range contenders {
			i := (round + turn) % len(contenders)
			taken, err := s.turn(ctx, contenders[i])
			if err != nil {
				return nil, fmt.Errorf("%s: %w", contenders[i].name, err)
			}
			if round >= s.warmUps {
				samples[i] = append(samples[i], taken...)
			}
		}
	}
	timings := make([]timing, len(contenders))
	for i, c := range contenders {
		timings[i] = timing{c.name, median(samples[i])}
	}
	return timings, nil
}

func (s schedule) turn(ctx context.Context, c contender) ([]time.Duration, error) {
	var samples []time.Duration
	pause := betweenTurns
	for began := time.Now(); len(samples) < cmp.Or(s.calls, 1) && time.Since(began) < longestTurn; {
		time.Sleep(pause)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		took, err := c.run()
		if err != nil {
			return nil, err
		}
		samples, pause = append(samples, took), s.pause
	}
	return samples, nil
}

func median[T ~int64](samples []T) T {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func ratio[T ~int64](a, b T) float64 { return float64(a) / float64(b) }
