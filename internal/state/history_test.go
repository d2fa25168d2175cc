package state

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"testing"

	"slipway/internal/aws/bucket/buckettest"
)

func TestHistoryAndInputsAreKeptPrunedAndRemoved(t *testing.T) {
	const first, second = "0000000000000001", "0000000000000002"
	buckettest.Start(t)
	onDisk, _ := saved(t)
	for _, store := range []Store{onDisk, inS3(t)} {
		must(t, store.Save(NewRecord("prod")))
		must(t, store.Locked(t.Context(), "apply", func(context.Context) error {
			if !strings.Contains(store.Holder(), "slipway apply") {
				t.Errorf("%s is held by %q", store, store.Holder())
			}
			return errors.Join(store.SaveHistory(History{Entries: []Entry{{Number: 7}}}), store.SaveInput(first, []byte("a")), store.SaveInput(second, []byte("b")),
				store.PruneInputs([]string{second}), store.SaveInput(first, []byte("again")), store.PruneInputs([]string{first}))
		}))
		store = Store{store.child(".")}
		history, err := store.History()
		kept, _ := store.Input(first)
		_, pruned := store.Input(second)
		if err != nil || history.Entries[0].Number != 7 || string(kept) != "again" || !errors.Is(pruned, fs.ErrNotExist) || store.Holder() != "" {
			t.Errorf("%s has %v, %v, %q and %v, and is held by %q", store, history, err, kept, pruned, store.Holder())
		}
		err = store.Remove()
		must(t, err)
		history, err = store.History()
		if _, removed := store.Input(first); err != nil || len(history.Entries) > 0 || !errors.Is(removed, fs.ErrNotExist) {
			t.Errorf("%s still has %v, %v and %v", store, history, err, removed)
		}
	}
}
