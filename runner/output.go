package runner

import (
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"
)

// An Output keeps the start and the end of a stream, in bounded memory. It is
// safe for concurrent use.
type Output struct {
	limit int

	mu    sync.Mutex
	head  []byte // the first limit bytes
	tail  []byte // at least the last limit bytes of the rest
	total int64
}

// NewOutput returns an Output that shows at most limit bytes.
func NewOutput(limit int) *Output { return &Output{limit: limit} }

// Write never fails.
func (o *Output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.total += int64(len(data))
	room := min(len(data), o.limit-len(o.head))
	o.head = append(o.head, data[:room]...)
	rest := data[max(room, len(data)-o.limit):]
	if len(o.tail)+len(rest) > 2*o.limit {
		o.tail = append(o.tail[:0], o.tail[len(o.tail)-(o.limit-len(rest)):]...)
	}
	o.tail = append(o.tail, rest...)
	return len(data), nil
}

// written counts the bytes so far, shown or not.
func (o *Output) written() int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.total
}

// String is the stream as far as the limit allows, bytes unchanged.
func (o *Output) String() string {
	text, _ := o.show(o.limit)
	return text
}

// show returns at most limit of the stream's bytes, cut between characters,
// with a line in place of the rest.
func (o *Output) show(limit int) (text string, omitted int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.total <= int64(limit) {
		return string(o.head), 0
	}
	kept := string(o.head) + string(o.tail)
	start := CutEnd(kept, limit/2)
	end := kept[len(kept)-(limit-limit/2):]
	for i := 1; i < utf8.UTFMax && end != "" && !utf8.RuneStart(end[0]); i++ {
		end = end[1:]
	}
	omitted = o.total - int64(len(start)+len(end))
	return start + fmt.Sprintf(cutLine, omitted) + end, omitted
}

const cutLine = "\n[... %d bytes omitted ...]\n"

// SplitAtCut returns what an Output kept on each side of its cut, and how much
// it left out. Text with no cut is all start.
func SplitAtCut(text string) (start, end string, omitted int64) {
	opening, _, _ := strings.Cut(cutLine, "%")
	for from := 0; ; from++ {
		offset := strings.Index(text[from:], opening)
		if offset < 0 {
			return text, "", 0
		}
		from += offset
		if _, err := fmt.Sscan(text[from+len(opening):], &omitted); err == nil {
			if end, found := strings.CutPrefix(text[from:], fmt.Sprintf(cutLine, omitted)); found {
				return text[:from], end, omitted
			}
		}
	}
}

// CutMiddle keeps at most limit bytes of text, from its start and its end, with
// a line in place of the rest. That line counts an earlier cut in; the result
// omitted does not.
func CutMiddle(text string, limit int) (kept string, omitted int64) {
	if len(text) <= limit {
		return text, 0
	}
	start, end, earlier := SplitAtCut(text)
	if earlier == 0 || min(len(start), len(end)) <= limit/2 {
		start, end, earlier = text, "", 0
	}
	output := NewOutput(limit)
	_, _ = output.Write([]byte(start + end))
	output.total += earlier
	kept, omitted = output.show(limit)
	return kept, omitted - earlier
}

// CutEnd returns at most limit bytes from the start of text, and no part of a
// character.
func CutEnd(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for back := 0; back < utf8.UTFMax && back <= limit; back++ {
		if utf8.RuneStart(text[limit-back]) {
			return text[:limit-back]
		}
	}
	return text[:limit]
}

// ValidText replaces what is not UTF-8 by U+FFFD, and says whether there was any.
func ValidText(raw string) (text string, replaced bool) {
	text = strings.ToValidUTF8(raw, "\uFFFD")
	return text, text != raw
}

// A Capture collects a command's two streams.
type Capture struct{ Stdout, Stderr *Output }

// NewCapture returns a Capture that shows at most limit bytes in all.
func NewCapture(limit int) Capture { return Capture{NewOutput(limit), NewOutput(limit)} }

// Result holds the output so far. A stream that needs less than half of the
// limit leaves the rest to the other.
func (c Capture) Result() Result {
	limit := int64(c.Stdout.limit)
	stderrShare := min(c.Stderr.written(), max(limit/2, limit-c.Stdout.written()))
	stdout, stdoutOmitted := c.Stdout.show(int(limit - stderrShare))
	stderr, stderrOmitted := c.Stderr.show(int(stderrShare))

	result := Result{OmittedBytes: stdoutOmitted + stderrOmitted}
	var badStdout, badStderr bool
	result.Stdout, badStdout = ValidText(stdout)
	result.Stderr, badStderr = ValidText(stderr)
	result.InvalidUTF8 = badStdout || badStderr
	return result
}
