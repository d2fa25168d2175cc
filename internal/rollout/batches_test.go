package rollout

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestCanaryGoesFirstAndAFailureStopsTheRest(t *testing.T) {
	for _, c := range []struct {
		size                     int
		failing, batches, wanted string
	}{
		{1, "", "a b c d e f", "<nil>"},
		{2, "", "a bc de f", "<nil>"},
		{9, "", "a bcdef", "<nil>"},
		{3, "a", "a", "a"},
		{3, "bd", "a bcd", "b\nd"},
	} {
		// Each item takes one second of a fake clock, so the time tells its batch.
		synctest.Test(t, func(t *testing.T) {
			var mu sync.Mutex
			start, batches := time.Now(), make([][]string, 6)
			err := InBatches(strings.Split("abcdef", ""), c.size, func(item string) error {
				batch := time.Since(start) / time.Second
				time.Sleep(time.Second)
				mu.Lock()
				defer mu.Unlock()
				if batches[batch] = append(batches[batch], item); strings.Contains(c.failing, item) {
					return errors.New(item)
				}
				return nil
			})
			var got string
			for _, batch := range batches {
				got += strings.Join(slices.Sorted(slices.Values(batch)), "") + " "
			}
			if strings.TrimSpace(got) != c.batches || fmt.Sprint(err) != c.wanted {
				t.Errorf("%+v: got %q, %v", c, got, err)
			}
		})
	}
}

func TestNodesGoAloneUntilOneIsACanary(t *testing.T) {
	var mu sync.Mutex
	var batch, batches []string
	err := Stages[string]{Size: 2,
		Work: func(item string, asCanary bool) (bool, error) {
			mu.Lock()
			defer mu.Unlock()
			if asCanary {
				item += "!"
			}
			batch = append(batch, item)
			return item == "b!", nil
		},
		After: func() error {
			batches, batch = append(batches, strings.Join(slices.Sorted(slices.Values(batch)), "")), nil
			if len(batches) == 4 {
				return errors.New("a failed late")
			}
			return nil
		}}.Run(strings.Split("abcdefgh", ""))
	if got := fmt.Sprint(batches, err); got != "[a! b! cd ef] a failed late" {
		t.Errorf("got %s", got)
	}
}
