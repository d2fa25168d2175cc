package remote

import (
	"io"
	"sync"
)

// gate keeps a session that was given up from writing to what its caller is reading by then.
type gate struct {
	mu     sync.RWMutex
	isShut bool
}

// shut returns once no write is under way.
func (g *gate) shut() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.isShut = true
}

// before returns a writer that reaches w only until the gate is shut.
func (g *gate) before(w io.Writer) io.Writer {
	if w == nil {
		return nil
	}
	return gatedWriter{g, w}
}

type gatedWriter struct {
	gate *gate
	w    io.Writer
}

func (g gatedWriter) Write(p []byte) (int, error) {
	g.gate.mu.RLock()
	defer g.gate.mu.RUnlock()
	if g.gate.isShut {
		return 0, io.ErrClosedPipe
	}
	return g.w.Write(p)
}
