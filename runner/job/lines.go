package job

// memoryBytes bounds the lines of a log that is held in memory.
const memoryBytes = 1 << 20

// A lineRing holds the last lines of a log, in the stored format.
type lineRing struct {
	lines []string
	bytes int
	total int64
}

func (r *lineRing) add(tag byte, text string) {
	// The constant is what a line takes besides its text.
	const overhead = 32
	r.lines = append(r.lines, string(rune(tag))+text+"\n")
	r.bytes += len(text) + 2 + overhead
	r.total++
	for r.bytes > memoryBytes {
		r.bytes -= len(r.lines[0]) + overhead
		r.lines = r.lines[1:]
	}
}

func (r *lineRing) read(after int64, limit int) Excerpt {
	dropped := r.total - int64(len(r.lines))
	excerpt := Excerpt{Total: r.total, Dropped: dropped > 0}
	if after = max(fromEnd(after, r.total), dropped); after >= r.total {
		return excerpt
	}
	excerpt.Stored = appendSegmentStart(nil, after+1)
	for _, line := range r.lines[after-dropped:] {
		if excerpt.Stored = append(excerpt.Stored, line...); len(excerpt.Stored) >= limit {
			break
		}
	}
	return excerpt
}
