package readers

import (
	"math/bits"
	"strings"
)

// wordList finds any of several words in one pass over a text. Each line of a log is
// searched for some hundred words, and a pass for each would be most of the time.
type wordList struct {
	words []string
	// first, second and third have, for each byte, the bit of every word that has it in that place.
	first, second, third [256]uint32
}

// listOf takes up to 32 words, each of at least three bytes.
func listOf(words ...string) *wordList {
	if len(words) > 32 {
		panic("a list of more than 32 words")
	}
	l := &wordList{words: words}
	for i, w := range words {
		l.first[w[0]] |= 1 << i
		l.second[w[1]] |= 1 << i
		l.third[w[2]] |= 1 << i
	}
	return l
}

// anyIn reports whether s holds any of the words.
func (l *wordList) anyIn(s string) bool {
	for at, fitting := l.nextStart(s); fitting != 0; at, fitting = l.nextStart(s) {
		for ; fitting != 0; fitting &= fitting - 1 {
			if strings.HasPrefix(s[at:], l.words[bits.TrailingZeros32(fitting)]) {
				return true
			}
		}
		s = s[at+1:]
	}
	return false
}

// nextStart finds the first three bytes of s that a word starts with, and gives the bits of all such words.
func (l *wordList) nextStart(s string) (at int, fitting uint32) {
	var afterOne, afterTwo uint32
	for i, c := range []byte(s) {
		if fitting = afterTwo & l.third[c]; fitting != 0 {
			return i - 2, fitting
		}
		afterOne, afterTwo = l.first[c], afterOne&l.second[c]
	}
	return 0, 0
}
