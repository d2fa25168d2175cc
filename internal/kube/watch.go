package kube

import (
	"context"
	"math/rand/v2"
	"strings"
	"time"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"slipway/internal/sys/retry"
)

// Source is a typed client of one resource.
type Source[L runtime.Object] interface {
	List(ctx context.Context, options meta.ListOptions) (L, error)
	Watch(ctx context.Context, options meta.ListOptions) (watch.Interface, error)
}

// Follow keeps handle up to date with the objects of a source, or with the one
// called name, until ctx ends. Handle gets all of them, and the one that
// changed; nil after a fresh listing. An informer would do, but for its
// back-off: after the API's return it may stay deaf for a minute. failed is
// told of each error that differs from the one before.
func Follow[T meta.Object, L runtime.Object](ctx context.Context, source Source[L], name string, failed func(error), handle func(all map[string]T, changed T)) {
	const shortestPause, longestPause = 100 * time.Millisecond, 2 * time.Second
	options := meta.ListOptions{}
	if name != "" {
		options.FieldSelector = "metadata.name=" + name
	}
	told := ""
	for pause := shortestPause; ; pause = min(pause*3/2, longestPause) {
		switch err := followOnce(ctx, source, options, handle); {
		case err == nil:
			pause, told = shortestPause, ""
		case ctx.Err() == nil && causeOf(err) != told:
			told = causeOf(err)
			failed(err)
		}
		if !retry.Sleep(ctx, pause/2+rand.N(pause/2)) {
			return
		}
	}
}

func followOnce[T meta.Object, L runtime.Object](ctx context.Context, source Source[L], options meta.ListOptions, handle func(map[string]T, T)) error {
	listing, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	list, err := source.List(listing, options)
	if err != nil {
		return err
	}
	all := map[string]T{}
	_ = apimeta.EachListItem(list, func(item runtime.Object) error {
		if object, ok := item.(T); ok {
			all[object.GetName()] = object
		}
		return nil
	})
	var none T
	handle(all, none)
	options.ResourceVersion, _ = apimeta.NewAccessor().ResourceVersion(list)
	events, err := source.Watch(ctx, options)
	if err != nil {
		return err
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		object, ok := event.Object.(T)
		if !ok {
			break
		}
		all[object.GetName()] = object
		if event.Type == watch.Deleted {
			delete(all, object.GetName())
		}
		handle(all, object)
	}
	return nil
}

// causeOf leaves out the address and the port of a request, which differ each time.
func causeOf(err error) string {
	text := err.Error()
	return text[strings.LastIndex(text, ": ")+1:]
}
