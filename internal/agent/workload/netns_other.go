//go:build !linux

package workload

import "errors"

func inNetworkOf[T any](int, func() (T, error)) (socket T, err error) {
	return socket, errors.ErrUnsupported
}
