package etcd

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"go.etcd.io/etcd/api/v3/mvccpb"
	client "go.etcd.io/etcd/client/v3"
)

// sortedKeys answers range requests as etcd does.
type sortedKeys struct {
	client.KV
	keys  []string
	pages int
}

func (s *sortedKeys) Get(_ context.Context, from string, options ...client.OpOption) (*client.GetResponse, error) {
	s.pages++
	op, page := client.OpGet(from, options...), &client.GetResponse{}
	for _, key := range s.keys {
		switch {
		case key < from || key >= string(op.RangeBytes()):
		case op.Limit() > 0 && int64(len(page.Kvs)) == op.Limit():
			page.More = true
		default:
			page.Kvs = append(page.Kvs, &mvccpb.KeyValue{Key: []byte(key)})
		}
	}
	return page, nil
}

func TestScanSeesEachKeyUnderThePrefixOnce(t *testing.T) {
	var want, got []string
	for i := range 450 {
		want = append(want, fmt.Sprintf("/registry/secrets/%03d", i))
	}
	store := &sortedKeys{keys: slices.Concat([]string{"/other"}, want, []string{"/registry2/a"})}
	c := &Client{&client.Client{KV: store}}
	err := c.Scan(t.Context(), "/registry/", func(key string, _ []byte) { got = append(got, key) })
	if err != nil || !slices.Equal(got, want) || store.pages != 3 {
		t.Errorf("got %d keys in %d pages, %v", len(got), store.pages, err)
	}
}
