package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	client "go.etcd.io/etcd/client/v3"

	"slipway/internal/node/protocol"
)

// DefaultQuota is etcd's own.
const DefaultQuota = 2 << 30

const (
	// historyKept is how long old versions stay while writes go on, as with the API server's own compaction.
	historyKept = 5 * time.Minute
	workTimeout = 10 * time.Minute
)

// Keeper looks after the space that etcd takes. Only the leader's acts, so members are defragmented
// one at a time with no lock, which a full store could not hold.
type Keeper struct {
	// Address is that of this node's member.
	Address string
	// noted is a revision that was the newest at notedAt.
	noted   int64
	notedAt time.Time
	audit   audit
}

// member is one that has answered.
type member struct {
	id      uint64
	address string
	protocol.Store
}

// survey is one look at all members.
type survey struct {
	// members has this node's last.
	members  []member
	isWhole  bool
	leads    bool
	revision int64
	// alarms are all that there are. stale lists those of members that have left.
	alarms, stale []*etcdserverpb.AlarmMember
}

func (s survey) own() member { return s.members[len(s.members)-1] }

func (c *Client) survey(ctx context.Context, address string, quota int64) (s survey, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*callTimeout)
	defer cancel()
	status, err := c.client.Status(ctx, clientURL(address))
	if err != nil {
		return s, err
	}
	describe := func(address string, status *client.StatusResponse) member {
		// etcd 3.5 does not tell its quota.
		return member{status.Header.MemberId, address,
			protocol.Store{Size: status.DbSize, InUse: status.DbSizeInUse, Quota: cmp.Or(max(status.DbSizeQuota, 0), quota)}}
	}
	own := describe(address, status)
	s.leads, s.revision, s.isWhole = status.Leader == own.id, status.Header.Revision, true
	if status.Leader != 0 && status.Errors != nil {
		listed, err := c.client.AlarmList(ctx)
		if err != nil {
			return s, err
		}
		s.alarms = listed.Alarms
	}
	all, _, err := c.list(ctx, address)
	for _, alarm := range s.alarms {
		own.Full = own.Full || alarm.Alarm == etcdserverpb.AlarmType_NOSPACE
		own.Corrupt = own.Corrupt || (alarm.Alarm == etcdserverpb.AlarmType_CORRUPT && alarm.MemberID == own.id)
		isOfMember := slices.ContainsFunc(all, func(m *etcdserverpb.Member) bool { return m.ID == alarm.MemberID })
		if !isOfMember && alarm.MemberID != 0 && alarm.Alarm == etcdserverpb.AlarmType_CORRUPT {
			s.stale = append(s.stale, alarm)
		}
	}
	for _, other := range all {
		if other.ID == own.id {
			continue
		}
		asking, cancel := context.WithTimeout(ctx, callTimeout/3)
		status, err := c.client.Status(asking, clientURL(addressOf(other)))
		cancel()
		if err != nil || other.IsLearner {
			s.isWhole = false
		} else {
			s.members = append(s.members, describe(addressOf(other), status))
		}
	}
	s.members = append(s.members, own)
	return s, err
}

// Round is one look at the store, with the work that it calls for.
type Round struct {
	// Quota is that of the node's Revision.
	Quota int64
	// Busy puts off all that can wait.
	Busy bool
	// Report is told how the member is, before any work. It is given nil if that does not answer.
	Report func(*protocol.Store)
}

// Tend runs a round.
func (k *Keeper) Tend(ctx context.Context, c *Client, round Round) error {
	s, err := c.survey(ctx, k.Address, round.Quota)
	if err != nil {
		round.Report(nil)
		return nil // status tells of a member that is down.
	}
	own := s.own()
	if !round.Busy {
		k.audit.run(ctx, c, s)
	}
	own.Corrupt = own.Corrupt || k.audit.isCorrupt()
	round.Report(&own.Store)
	if !s.leads {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, workTimeout)
	defer cancel()
	if err := c.disarm(ctx, s.stale); err != nil {
		return err
	}
	// A full store takes no write anyway, so a pause costs nothing.
	if !own.Full && (round.Busy || !s.isWhole) {
		return nil
	}
	if err := k.compact(ctx, c, s); err != nil {
		return fmt.Errorf("compacting: %w", err)
	}
	// One member a round. The next round sees whether all are well again.
	if i := slices.IndexFunc(s.members, member.isWorthDefragmenting); i >= 0 {
		return c.defragment(ctx, s, s.members[i])
	}
	if own.Full && !slices.ContainsFunc(s.members, member.lacksRoom) {
		log.Printf("etcd has room again, at %s", own.Usage())
		return c.disarm(ctx, slices.DeleteFunc(s.alarms, func(a *etcdserverpb.AlarmMember) bool { return a.Alarm != etcdserverpb.AlarmType_NOSPACE }))
	}
	return nil
}

func (m member) isWorthDefragmenting() bool {
	free := m.Size - m.InUse
	return free > m.Quota/4 || (m.IsTight(m.Size) && free > m.Quota/50)
}

func (m member) lacksRoom() bool { return m.Size > m.Quota-m.Quota/50 }

// compact steps in for the API server, which may have been told not to compact, and cannot once the store is full.
func (k *Keeper) compact(ctx context.Context, c *Client, s survey) error {
	own, upTo := s.own(), s.revision
	if !own.Full {
		if time.Since(k.notedAt) < historyKept {
			return nil
		}
		upTo, k.noted, k.notedAt = k.noted, s.revision, time.Now()
	}
	if upTo == 0 || (!own.Full && !own.IsTight(own.InUse)) {
		return nil
	}
	if _, err := c.client.Compact(ctx, upTo, client.WithCompactPhysical()); !errors.Is(err, rpctypes.ErrCompacted) {
		return err
	}
	return nil
}

// defragment pauses a member. The leader hands over instead, and its successor's agent does the work.
func (c *Client) defragment(ctx context.Context, s survey, m member) (err error) {
	if m.id == s.own().id && len(s.members) > 1 && !s.own().Full {
		_, err = c.client.MoveLeader(ctx, s.members[0].id)
		return err
	}
	log.Printf("defragmenting etcd at %s, which takes %s", m.address, m.Usage())
	_, err = c.client.Defragment(ctx, clientURL(m.address))
	return err
}

func (c *Client) disarm(ctx context.Context, alarms []*etcdserverpb.AlarmMember) error {
	for _, alarm := range alarms {
		if _, err := c.client.AlarmDisarm(ctx, (*client.AlarmMember)(alarm)); err != nil {
			return err
		}
	}
	return nil
}
