package workload

import (
	"fmt"
	"runtime"

	"github.com/vishvananda/netns"
)

// inNetworkOf calls open in a process's network namespace. A socket stays in the namespace in which it was made.
func inNetworkOf[T any](pid int, open func() (T, error)) (socket T, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		socket, err = visit(pid, open)
	}()
	<-done
	return socket, err
}

// visit leaves its thread locked, and so has it discarded, unless it got back to the node's namespace.
func visit[T any](pid int, open func() (T, error)) (socket T, err error) {
	own, err := netns.Get()
	if err != nil {
		return socket, err
	}
	defer own.Close()
	pod, err := netns.GetFromPid(pid)
	if err == nil {
		defer pod.Close()
		err = netns.Set(pod)
	}
	if err != nil {
		return socket, fmt.Errorf("cannot enter the pod's network: %w", err)
	}
	socket, err = open()
	if netns.Set(own) == nil {
		runtime.UnlockOSThread()
	}
	return socket, err
}
