package readers

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"unsafe"
)

// longLine is the length from which a line is read in pieces, where its reader
// can say where to cut it. Such a line is many whose line ends were collapsed.
const longLine = 1 << 20

// cutter finds a place in the start of a long line where a line may have ended,
// or 0. The rest is read as a line of its own, behind prefix.
type cutter func(start []byte) (at int, prefix string)

// eachLine calls use for each line, without its LF, CRLF or CR, until use fails.
// The line is only valid during the call.
func eachLine(in *bufio.Reader, use func(line []byte) error) error {
	return eachPiece(in, func([]byte) (int, string) { return 0, "" }, use)
}

// eachPiece is eachLine, but for long lines, which it cuts.
func eachPiece(in *bufio.Reader, cut cutter, use func(line []byte) error) error {
	// held is the start of a line that is longer than the reader's buffer.
	var held []byte
	nextCut := longLine
	for {
		line, err := in.ReadSlice('\n')
		isPartial := err != nil && errors.Is(err, bufio.ErrBufferFull)
		if isPartial || len(held) > 0 {
			held = append(held, line...)
			line = held
		}
		switch {
		case len(line) > maxLine:
			return pastLimit("has a line longer than %d MiB", maxLine>>20)
		case isPartial && len(held) < nextCut:
			continue
		case isPartial:
			at, prefix := bytes.LastIndexByte(bytes.TrimRight(held, "\r"), '\r')+1, ""
			if at == 0 {
				at, prefix = cut(held)
			}
			if nextCut = 2 * len(held); at <= len(prefix) {
				continue
			}
			if err := useLines(held[:at], use); err != nil {
				return err
			}
			held, nextCut = append(append(held[:0], prefix...), held[at:]...), longLine
			continue
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case len(line) == 0:
			return nil
		}
		if err := useLines(line, use); err != nil {
			return err
		}
		held, nextCut = held[:0], longLine
	}
}

// useLines drops the line end of text, and divides the rest at each CR.
func useLines(text []byte, use func(line []byte) error) error {
	for len(text) > 0 && (text[len(text)-1] == '\n' || text[len(text)-1] == '\r') {
		text = text[:len(text)-1]
	}
	for {
		end := bytes.IndexByte(text, '\r')
		if end < 0 {
			return use(text)
		}
		if err := use(text[:end]); err != nil {
			return err
		}
		text = text[end+1:]
	}
}

// cut ends a piece of a log before its last record, and gives the next piece the
// line's prefix, by which the prefixes within it are known.
func (l *lineReader) cut(start []byte) (at int, prefix string) {
	if l.inYAML {
		return 0, ""
	}
	// A record is known by its first words, which must be there whole.
	const firstWords = 256
	prefix, _ = cutPrefix(string(start[:firstWords]))
	// A copy would double the garbage of reading such a line. No part of this view is kept.
	line := unsafe.String(unsafe.SliceData(start), len(start))
	kinds := recordKinds()
	var last *recordKind
	for i := len(prefix); i < len(line)-firstWords; i++ {
		if c := line[i]; kinds[c] != nil && startsWord(line[:i]) {
			if kind := recordAt(kinds[c], line[i:], last); kind != nil {
				at, last = i, kind
				i += len(kind.start) - 1
			}
		}
	}
	// A record is short, so what follows it for this long is other output. Only a
	// table goes on for as long as it likes, and must be read whole.
	if tail := line[at:]; len(tail) > longLine/2 && (last == nil || !isHeader(tail)) {
		at = strings.LastIndexByte(line[:len(line)-firstWords], ' ') + 1
	}
	return at, prefix
}

func isHeader(record string) bool {
	return strings.HasPrefix(record, "NAME") || strings.HasPrefix(record, "LAST SEEN")
}
