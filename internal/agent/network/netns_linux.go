package network

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
)

// In calls open in a process's network namespace. A socket stays in the namespace in which it was made.
func In[T any](pid int, open func() (T, error)) (socket T, err error) {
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
		return socket, fmt.Errorf("cannot enter the network of process %d: %w", pid, err)
	}
	socket, err = open()
	if netns.Set(own) == nil {
		runtime.UnlockOSThread()
	}
	return socket, err
}

// Isolated returns a process whose network has nothing but a loopback. It ends with ctx, or with this program.
func Isolated(ctx context.Context) (pid int, err error) {
	holder := exec.CommandContext(ctx, "cat")
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if _, err := holder.StdinPipe(); err != nil {
		return 0, err
	}
	if err := holder.Start(); err != nil {
		return 0, err
	}
	go func() { _ = holder.Wait() }()
	return In(holder.Process.Pid, func() (int, error) {
		loopback, err := netlink.LinkByName("lo")
		if err != nil {
			return 0, err
		}
		return holder.Process.Pid, netlink.LinkSetUp(loopback)
	})
}
