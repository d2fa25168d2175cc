package records

import (
	"fmt"
	"os"
	"path/filepath"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
)

// The inbox holds the orders that came without the API. It has a file for each,
// so that removing an old one never races with the arrival of a new one.
const inboxDir = paths.DataDir + "/inbox"

func (r Root) inboxPath(sequence int64) string {
	return r.Path(fmt.Sprintf("%s/%020d.json", inboxDir, sequence))
}

// PutInInbox stores an order for the service.
func (r Root) PutInInbox(delivery protocol.Delivery) error {
	return File[protocol.Delivery](r.inboxPath(delivery.Order.Sequence)).Write(delivery)
}

// ReadInbox returns the newest order after the answered one, if there is any.
// It removes the orders that have been answered, with the secrets in them.
func (r Root) ReadInbox(answered int64) (newest protocol.Delivery, err error) {
	files, _ := filepath.Glob(r.Path(inboxDir) + "/[0-9]*.json") // The pattern is valid.
	for i, path := range files {
		if path <= r.inboxPath(answered) {
			_ = os.Remove(path) // The next read tries again.
		} else if i == len(files)-1 {
			newest, _, err = File[protocol.Delivery](path).Read()
		}
	}
	return newest, err
}
