package agent

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/stored"
)

// The inbox has a file for each order, so that removing an old one never races
// with the arrival of a new one.
const inboxDir = paths.DataDir + "/inbox"

// Submit hands the service an order without the API.
func Submit(ctx context.Context, delivery protocol.Delivery) error {
	if delivery.Revision != nil {
		if err := stored.CheckFormat("the Revision", delivery.Revision.Format, revision.Format); err != nil {
			return err
		}
	}
	if err := putInInbox(&delivery); err != nil {
		return err
	}
	wakeService(ctx)
	return nil
}

func inboxPath(sequence int64) string { return fmt.Sprintf("%s/%020d.json", inboxDir, sequence) }

func putInInbox(delivery *protocol.Delivery) error {
	return writeJSON(inboxPath(delivery.Order.Sequence), delivery)
}

// readInbox returns the newest order, and removes those that have been answered,
// with the secrets in them.
func readInbox(answered int64) (newest protocol.Delivery, err error) {
	files, _ := filepath.Glob(inboxDir + "/[0-9]*.json")
	for i, path := range files {
		if path <= inboxPath(answered) {
			_ = os.Remove(path)
		} else if i == len(files)-1 {
			_, err = readJSON(path, &newest)
		}
	}
	return newest, err
}
