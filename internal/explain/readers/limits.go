package readers

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// The limits on input. docs/explain.md states them.
const (
	maxFile  = 16 << 30
	maxFiles = 1_000_000
	// maxLine allows a large log whose line ends were collapsed.
	maxLine = 256 << 20
	// maxObject bounds one item of a list, and a YAML list that uses anchors.
	maxObject = 64 << 20
	// maxHeldZip bounds a zip that is not a file on disk, and must be held in memory.
	maxHeldZip = 1 << 30
	// maxLayers counts each compression and each archive.
	maxLayers = 6
	// Past freeExpansion, data may grow by maxExpansion when it is decompressed.
	freeExpansion = 128 << 20
	maxExpansion  = 200
	// maxAliased is the number of YAML values that aliases may add.
	maxAliased = 1_000_000
)

// limitError refuses a file altogether, where damage only ends it.
type limitError struct{ error }

func pastLimit(format string, args ...any) error {
	return limitError{fmt.Errorf("past a limit: it "+format, args...)}
}

var (
	errFileSize   = pastLimit("is larger than %d GiB", maxFile>>30)
	errObjectSize = pastLimit("holds an object larger than %d MiB", maxObject>>20)
)

// meter counts what is read, and ends the stream when check says so.
type meter struct {
	io.Reader
	n     int64
	check func(n int64) error
}

func (m *meter) Read(p []byte) (int, error) {
	if m.check != nil {
		if err := m.check(m.n); err != nil {
			return 0, err
		}
	}
	n, err := m.Reader.Read(p)
	m.n += int64(n)
	return n, err
}

// eachLine calls use for each line, without its LF, CRLF or CR, until use fails.
// The line is only valid during the call.
func eachLine(in *bufio.Reader, use func(line []byte) error) error {
	for {
		line, err := in.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			line, err = restOfLine(in, line)
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if len(line) == 0 {
			return nil
		}
		for len(line) > 0 && (line[len(line)-1] == '\n' || line[len(line)-1] == '\r') {
			line = line[:len(line)-1]
		}
		for more := true; more; {
			var piece []byte
			piece, line, more = bytes.Cut(line, []byte{'\r'})
			if err := use(piece); err != nil {
				return err
			}
		}
	}
}

func restOfLine(in *bufio.Reader, start []byte) ([]byte, error) {
	var line bytes.Buffer
	for err := bufio.ErrBufferFull; ; start, err = in.ReadSlice('\n') {
		if line.Len()+len(start) > maxLine {
			return nil, pastLimit("has a line longer than %d MiB", maxLine>>20)
		}
		if line.Write(start); !errors.Is(err, bufio.ErrBufferFull) {
			return line.Bytes(), err
		}
	}
}
