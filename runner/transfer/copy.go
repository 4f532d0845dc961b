package transfer

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
)

const chunkSize = 128 << 10

// A copier moves the content of files. It returns io.EOF if a source ends early.
type copier struct {
	progress    func(done, total int64)
	done, total int64
	// take gives a buffer, and filled hears of what was read into it.
	take   func() []byte
	filled func([]byte)
}

func (c *copier) count(n int64) {
	if c.done += n; c.progress != nil {
		c.progress(c.done, c.total)
	}
}

func newCopier(options Options, total int64) *copier {
	buffer := make([]byte, chunkSize)
	return &copier{progress: options.Progress, total: total, take: func() []byte { return buffer }, filled: func([]byte) {}}
}

// newHashingCopier hashes on another goroutine, so as not to hold up the copy.
// The caller must call sum, once.
func newHashingCopier(options Options, total int64) (c *copier, sum func() string) {
	const depth = 8
	free, copied, result := make(chan []byte, depth), make(chan []byte, depth), make(chan string)
	for range depth {
		free <- make([]byte, min(chunkSize, total))
	}
	go func() {
		hash := sha256.New()
		for chunk := range copied {
			hash.Write(chunk)
			free <- chunk[:cap(chunk)]
		}
		result <- hex.EncodeToString(hash.Sum(nil))
	}()
	c = &copier{progress: options.Progress, total: total, take: func() []byte { return <-free }, filled: func(chunk []byte) { copied <- chunk }}
	return c, func() string {
		close(copied)
		return <-result
	}
}

func (c *copier) copy(w io.Writer, r io.Reader, size int64) error {
	for size > 0 {
		chunk := c.take()
		n, err := io.ReadFull(r, chunk[:min(int64(len(chunk)), size)])
		if isEnd(err) {
			return io.EOF
		} else if err != nil {
			return err
		}
		c.filled(chunk[:n])
		if _, err := w.Write(chunk[:n]); err != nil {
			return err
		}
		size -= int64(n)
		c.count(int64(n))
	}
	return nil
}
