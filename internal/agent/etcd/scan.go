package etcd

import (
	"context"
	"fmt"
	"time"

	client "go.etcd.io/etcd/client/v3"
)

// Scan shows visit each key under a prefix, with its value, a page at a time.
func (c *Client) Scan(ctx context.Context, prefix string, visit func(key string, value []byte)) error {
	const pageSize = 200
	end := client.GetPrefixRangeEnd(prefix)
	for from := prefix; ; {
		reading, cancel := context.WithTimeout(ctx, 2*callTimeout)
		page, err := c.client.Get(reading, from, client.WithRange(end), client.WithLimit(pageSize))
		cancel()
		if err != nil {
			return fmt.Errorf("etcd does not answer: %w", err)
		}
		for _, pair := range page.Kvs {
			visit(string(pair.Key), pair.Value)
			from = string(pair.Key) + "\x00"
		}
		if !page.More {
			return nil
		}
	}
}

// Scrub drops every old version of every value, and rewrites the member's file, whose free pages would still hold them.
func (c *Client) Scrub(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	// A revision can be compacted only once, so each member makes one of its own.
	now, err := c.client.Put(ctx, "slipway-scrub", "")
	if err == nil {
		_, err = c.client.Compact(ctx, now.Header.Revision, client.WithCompactPhysical())
	}
	if err == nil {
		_, err = c.client.Defragment(ctx, c.client.Endpoints()[0])
	}
	return err
}

// Count returns how many keys have a prefix.
func (c *Client) Count(ctx context.Context, prefix string) (int64, error) {
	answer, err := c.client.Get(ctx, prefix, client.WithPrefix(), client.WithCountOnly())
	if err != nil {
		return 0, err
	}
	return answer.Count, nil
}

// Reset ends the alarms that a snapshot has brought along, and deletes keys.
func (c *Client) Reset(ctx context.Context, keys []string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := c.client.AlarmDisarm(ctx, &client.AlarmMember{}) // That stands for all.
	for _, key := range keys {
		if err == nil {
			_, err = c.client.Delete(ctx, key)
		}
	}
	return err
}
