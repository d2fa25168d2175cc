//go:build !linux

package network

import (
	"context"
	"errors"
)

// In needs Linux.
func In[T any](int, func() (T, error)) (socket T, err error) {
	return socket, errors.ErrUnsupported
}

// Isolated needs Linux.
func Isolated(context.Context) (int, error) { return 0, errors.ErrUnsupported }
