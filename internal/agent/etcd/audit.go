package etcd

import (
	"context"
	"time"
)

// audit compares this node's data with the other members'. etcd's own check is left off:
// its alarm stops the whole cluster for one bad member.
type audit struct {
	next time.Time
	// strikes counts the looks in a row at which a majority agreed on other data.
	strikes int
}

// isCorrupt needs two looks, as one may have met a compaction.
func (a *audit) isCorrupt() bool { return a.strikes >= 2 }

// hash is what one member has at a revision. Only those with the same compaction can be compared.
type hash struct {
	compacted int64
	value     uint32
}

func (a *audit) run(ctx context.Context, c *Client, s survey) {
	if len(s.members) < 3 || !s.isWhole || time.Now().Before(a.next) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	a.next = time.Now().Add(30 * time.Second)
	var hashes []hash
	for _, m := range s.members {
		answer, err := c.client.HashKV(ctx, clientURL(m.address), s.revision)
		if err != nil {
			return
		}
		hashes = append(hashes, hash{answer.CompactRevision, answer.Hash})
	}
	a.judge(hashes)
}

// judge is given this node's hash last.
func (a *audit) judge(hashes []hash) {
	own, votes := hashes[len(hashes)-1], map[hash]int{}
	for _, h := range hashes {
		votes[h]++
	}
	for h, count := range votes {
		switch {
		case count <= len(hashes)/2 || h.compacted != own.compacted:
			continue
		case h == own:
			a.strikes = 0
		default:
			a.strikes++
		}
		if a.strikes != 1 {
			a.next = time.Now().Add(time.Hour)
		}
	}
}
