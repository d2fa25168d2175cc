package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// failingSource fails with each of its errors in turn, and then ends the watch.
type failingSource struct {
	errors []error
	stop   func()
}

func (s *failingSource) List(context.Context, meta.ListOptions) (*core.NodeList, error) {
	if len(s.errors) == 0 {
		s.stop()
		return nil, context.Canceled
	}
	err := s.errors[0]
	s.errors = s.errors[1:]
	return nil, err
}

func (*failingSource) Watch(context.Context, meta.ListOptions) (watch.Interface, error) {
	return nil, errors.New("no watch without a list")
}

func TestFollowTellsEachNewCauseOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		reset := func(port int) error { return fmt.Errorf("read from port %d: connection reset", port) }
		source := &failingSource{stop: cancel, errors: []error{reset(1), reset(2), errors.New("Unauthorized"), errors.New("Unauthorized")}}
		var told []string
		Follow(ctx, source, "", func(err error) { told = append(told, err.Error()) }, func(map[string]*core.Node, *core.Node) {})
		if want := []string{"read from port 1: connection reset", "Unauthorized"}; !slices.Equal(told, want) {
			t.Errorf("got %q, want %q", told, want)
		}
	})
}
