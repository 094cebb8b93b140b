// Package sizing works out how many unclaimed clusters a pool needs.
package sizing

// Target is a range for the number of unclaimed clusters, warm or installing.
type Target struct {
	// Start is the number below which clusters are started.
	Start int
	// Keep is the number above which they are deleted. Between the two, a cluster
	// that is already paid for is worth more than it costs to keep.
	Keep int
}
