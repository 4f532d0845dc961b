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
	buffer      []byte
	// seen is given all that is copied.
	seen io.Writer
}

func (c *copier) count(n int64) {
	if c.done += n; c.progress != nil {
		c.progress(c.done, c.total)
	}
}

func newCopier(options Options, total int64) *copier {
	return &copier{progress: options.Progress, total: total, buffer: make([]byte, chunkSize), seen: io.Discard}
}

// newHashingCopier hashes each chunk while it is in the core's cache. Handing
// chunks to another core costs more than it saves.
func newHashingCopier(options Options, total int64) (c *copier, sum func() string) {
	c, hash := newCopier(options, total), sha256.New()
	c.seen = hash
	return c, func() string { return hex.EncodeToString(hash.Sum(nil)) }
}

func (c *copier) copy(w io.Writer, r io.Reader, size int64) error {
	for size > 0 {
		chunk := c.buffer[:min(chunkSize, size)]
		n, err := io.ReadFull(r, chunk)
		if isEnd(err) {
			return io.EOF
		} else if err != nil {
			return err
		}
		_, _ = c.seen.Write(chunk) // A hash never fails.
		if _, err := w.Write(chunk); err != nil {
			return err
		}
		size -= int64(n)
		c.count(int64(n))
	}
	return nil
}
