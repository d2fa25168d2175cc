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
			work := func(item string) error {
				batch := time.Since(start) / time.Second
				time.Sleep(time.Second)
				mu.Lock()
				defer mu.Unlock()
				batches[batch] = append(batches[batch], item)
				if strings.Contains(c.failing, item) {
					return errors.New(item)
				}
				return nil
			}
			err := InBatches(strings.Split("abcdef", ""), c.size, func(batch []string, _ Turn) (Outcome, error) { return Proven, All(batch, work) })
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

func TestOnlyAHealthyItemIsACanary(t *testing.T) {
	for _, c := range []struct {
		items, broken string
		failAfter     int
		want          string
	}{
		{"abcde", "", 0, "[a! bc de] <nil>"},
		{"abcde", "a", 0, "[(a) b! cd ae] <nil>"},
		{"abcdefg", "abcd", 0, "[(a) (b) (c) d! e! fg ab c] <nil>"},
		{"ab", "ab", 0, "[(a) (b) a! b!] <nil>"},
		{"a", "a", 0, "[a!] <nil>"},
		{"abcde", "", 2, "[a! bc] a failed late"},
	} {
		var batches []string
		err := InBatches(strings.Split(c.items, ""), 2, func(batch []string, turn Turn) (Outcome, error) {
			outcome, text := Proven, strings.Join(slices.Sorted(slices.Values(batch)), "")
			if strings.Contains(c.broken, text) {
				outcome = Unproven
			}
			if outcome == Unproven && turn.MayDecline {
				outcome, text = Declined, "("+text+")"
			} else if turn.Canary {
				text += "!"
			}
			batches = append(batches, text)
			if len(batches) == c.failAfter {
				return outcome, errors.New("a failed late")
			}
			return outcome, nil
		})
		if got := fmt.Sprint(batches, err); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestEachKeepsToTheFanOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		err := Each(make([]int, 2*FanOut+1), func(int) error {
			time.Sleep(time.Second)
			return nil
		})
		if rounds := time.Since(began) / time.Second; err != nil || rounds != 3 {
			t.Errorf("%d rounds: %v", rounds, err)
		}
	})
}
