package search

// Glob matches s against a pattern as EC2's filters do: * is any run of
// characters, ? is one, and a backslash escapes.
func Glob(pattern, s string) bool { return match(pattern, s, '*', '?') }

// like is SQL's LIKE, in which the two wildcards are % and _.
func like(pattern, s string) bool { return match(pattern, s, '%', '_') }

// match compares bytes. On a mismatch it lets the last run take one more.
func match(pattern, s string, run, one byte) bool {
	p, i, lastRun, taken := 0, 0, -1, 0
	for i < len(s) {
		switch {
		case p < len(pattern) && pattern[p] == run:
			p++
			lastRun, taken = p, i
		case p+1 < len(pattern) && pattern[p] == '\\' && pattern[p+1] == s[i]:
			p, i = p+2, i+1
		case p < len(pattern) && pattern[p] != '\\' && (pattern[p] == one || pattern[p] == s[i]):
			p, i = p+1, i+1
		case lastRun >= 0:
			taken++
			p, i = lastRun, taken
		default:
			return false
		}
	}
	for p < len(pattern) && pattern[p] == run {
		p++
	}
	return p == len(pattern)
}
