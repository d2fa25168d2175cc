package records

import (
	"os"
	"testing"

	"slipway/internal/node/protocol"
)

func TestTheInboxGivesTheNewestOrderAndForgetsTheAnswered(t *testing.T) {
	root := Root(t.TempDir())
	for _, sequence := range []int64{100, 9, 20} {
		if err := root.PutInInbox(protocol.Delivery{Order: protocol.Order{Sequence: sequence}}); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ answered, newest, left int64 }{{0, 100, 3}, {20, 100, 1}, {100, 0, 0}} {
		delivery, err := root.ReadInbox(c.answered)
		left, _ := os.ReadDir(root.Path(inboxDir))
		if err != nil || delivery.Order.Sequence != c.newest || int64(len(left)) != c.left {
			t.Errorf("after %d, got %d with %d files left: %v", c.answered, delivery.Order.Sequence, len(left), err)
		}
	}
}
