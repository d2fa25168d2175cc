// Package nudge lets goroutines tell a loop that it has work to do.
package nudge

// Chan holds at most one nudge, so that many of them cause one round of work.
type Chan chan struct{}

// New returns a Chan with no nudge in it.
func New() Chan { return make(Chan, 1) }

// Send never blocks.
func (c Chan) Send() {
	select {
	case c <- struct{}{}:
	default:
	}
}
