package clustertest

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
	"slipway/internal/node/versions"
)

// job is an order that an agent is working on.
type job struct {
	protocol.Delivery
	due time.Time
	// next is set once the change has begun.
	next *revision.Revision
}

// take has the agent obey an order, if it is newer than all before. A change under way ends first.
func (w *World) take(m *machine, delivery protocol.Delivery) {
	if delivery.Order.Sequence <= m.report.Sequence {
		return
	}
	if m.job != nil && m.job.next != nil && m.facts.Joined {
		w.finish(m)
	}
	m.job = &job{Delivery: delivery, due: w.after(100 * time.Millisecond)}
	if m.speaksOtherProtocol {
		w.violate("%s got an order before its agent was exchanged", m.Name)
	}
	m.report = protocol.Report{Sequence: delivery.Order.Sequence, Phase: protocol.Working, Message: "got the order"}
}

func (w *World) runAgent(m *machine) {
	switch {
	case !m.Running:
	case m.job == nil && m.rebooting:
	case !m.firstBootAt.IsZero():
		if !time.Now().Before(m.firstBootAt) {
			w.firstBoot(m)
		}
	case m.job == nil:
		if node := w.objects[nodeKey(m.Name)]; node != nil && m.facts.Joined && !m.expired && w.apiIsUp() && w.findsAPI(m) {
			w.readOrder(m, node.annotations())
		}
	case time.Now().Before(m.job.due):
	case m.job.next == nil:
		if err := w.begin(m); err != nil {
			w.conclude(m, err)
		}
	case m.facts.Joined || w.canJoin(m):
		w.finish(m)
	}
}

func (w *World) readOrder(m *machine, annotations map[string]string) {
	// Verifying is slow, and most looks find an order that was obeyed.
	if text := annotations[protocol.OrderAnnotation]; text == "" || strings.Contains(text, fmt.Sprintf(`"sequence":%d,`, m.report.Sequence)) {
		return
	}
	if order, err := m.orderKey.VerifyOrder(m.Name, annotations); err == nil {
		w.take(m, protocol.Delivery{Order: order})
	}
}

func (w *World) fetch(m *machine, id string) (*revision.Revision, error) {
	for _, known := range []*revision.Revision{m.job.Revision, m.current, m.previous} {
		if known != nil && known.ID == id {
			return known, nil
		}
	}
	if r := w.payloads[[2]string{m.Pool, id}]; r != nil {
		return r, nil
	}
	name := protocol.PayloadName(m.Pool, id)
	secret, mayRead := w.objects[objectKey{"Secret", protocol.Namespace, name}], w.mayRead(m.Name, m.Pool, name)
	if secret == nil || !mayRead || !w.apiIsUp() {
		return nil, errors.New("cannot fetch the Revision")
	}
	return m.orderKey.VerifyPayload(id, secret.data())
}

func (w *World) begin(m *machine) error {
	order := m.job.Order
	wanted, err := w.fetch(m, order.Revision)
	if err != nil {
		return err
	}
	needed := []string{paths.AgentBinaryPath(order.Agent)}
	if order.Agent == "" {
		needed = nil
	}
	for _, file := range wanted.Files {
		if paths.Within(file.Link, paths.StoreDir) && file.Link != paths.AgentPath {
			needed = append(needed, file.Link)
		}
	}
	if i := slices.IndexFunc(needed, func(path string) bool { return !slices.Contains(m.store, path) }); i >= 0 {
		return fmt.Errorf("the node does not have %s", needed[i])
	}
	next := wanted.Inherit(m.current)
	if err := m.lacksKey(next); err != nil {
		return err
	}
	if err := order.Permits(m.current, next, m.facts); err != nil {
		return err
	}
	if order.MayDecline && m.failsChecks {
		m.report.Declined = true
		return errors.New("check dns failed")
	}
	m.job.next, m.job.due = next, w.after(2*time.Second)
	if !m.facts.Joined {
		return nil
	}
	cost := protocol.LimitFor(m.current, next, revision.Diff(m.current, next, m.facts))
	w.demandCost(m, order, cost)
	w.disturb(m, "was restarted", cost.Drain, func() {
		m.rebooting, m.etcdPaused, m.apiPaused = cost.Reboot, cost.StopsEtcd(), slices.Contains(cost.Restarts, versions.APIServer)
	})
	return nil
}

func (w *World) canJoin(m *machine) bool {
	switch {
	case !m.isControlPlane():
		return w.apiIsUp() && (w.hosted || w.objects[objectKey{"Role", protocol.Namespace, "peers"}] != nil)
	case w.etcd[m.Address] == m.Name:
	case m.identity.Founder && len(w.etcd) == 0:
		w.etcd[m.Address] = m.Name
		w.restore(m)
		w.secretsUnder = nil
		w.startAPI()
	case m.identity.Founder:
		w.violate("%s founded a second etcd", m.Name)
	case w.hasQuorum() && w.count(w.votes) == len(w.etcd): // etcd takes no member while one is down.
		w.etcd[m.Address] = m.Name
	default:
		return false
	}
	return true
}

// breaks reports whether a Revision has a file that says "bad", or "bad on NODE".
func breaks(r *revision.Revision, node string) bool {
	return hasFile(r, Bad) || hasFile(r, Bad+" on "+node)
}

func hasFile(r *revision.Revision, content string) bool {
	return slices.ContainsFunc(r.Files, func(f revision.File) bool { return string(f.Content) == content })
}

func (w *World) finish(m *machine) {
	if m.rebooting {
		m.boots++
	}
	next := m.job.next
	m.rebooting, m.etcdPaused, m.apiPaused = false, false, false
	if breaks(next, m.Name) || (m.facts.Joined && hasFile(next, BadForPods)) {
		w.conclude(m, errors.New("health check app failed"))
		return
	}
	if next.ID != m.current.ID {
		m.previous = m.current
	}
	hooksRun := maps.Collect(maps.All(m.facts.HooksRun))
	for _, hook := range next.Hooks {
		hooksRun[hook.Name] = []string{hook.Digest}
	}
	old, facts := m.current, m.facts
	m.current, m.facts, m.steppedDown = next, revision.Facts{Joined: true, HooksRun: hooksRun}, false
	w.takeKeys(m, old, facts)
	w.remount(m, w.orderedBy[fmt.Sprint(m.Name, m.job.Order.Sequence)])
	if m.job.Order.Agent != "" {
		m.agent = m.job.Order.Agent
	}
	w.conclude(m, nil)
}

func (w *World) conclude(m *machine, failure error) {
	m.report.Undone = failure == nil && m.job.Order.Undoes
	m.job, m.report.Phase, m.report.Message = nil, protocol.Done, ""
	if m.facts.Joined {
		m.report.Revision = m.current.ID
	}
	if m.failsChecks {
		m.report.Excused = []string{protocol.CheckDNS}
	}
	if failure == nil {
		return
	}
	m.report.Phase, m.report.Message = protocol.Reverted, failure.Error()
	if !m.facts.Joined {
		m.report.Phase = protocol.Failed
	}
}

func (m *machine) observation() protocol.Observation {
	seen := protocol.Observation{Identity: m.identity, Revision: m.current.Redacted(), Facts: m.facts, Report: m.report, Agent: m.agent,
		BootID: m.bootID(), Boot: protocol.Report{Phase: protocol.Done}, Store: m.store, OrderKey: m.orderKey, Enrolled: true, Overrides: m.overrides,
		KubeletIssuer: m.issuer, Acknowledged: m.acknowledged, ControlPlane: m.controlPlane, ReportKey: reportKey.Public()}
	if m.briefing.State != nil {
		seen.Briefing = m.briefing.Digest()
	}
	if m.isControlPlane() {
		seen.Etcd = m.etcdStore
	}
	if m.steppedDown {
		seen.Facts.Drifted = []string{systemd.KubeletUnit}
	}
	if m.expired {
		seen.KubeletExpiry = time.Now().Add(-time.Hour)
	}
	return seen
}

// reportKey is that of every node.
var reportKey = protocol.SigningKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))

// findsAPI is false of a worker that knows no member. One that does learns of the others.
func (w *World) findsAPI(m *machine) bool {
	isKnown := func(address string) bool { return w.etcd[address] != "" }
	if w.hosted || m.isControlPlane() {
		return true
	} else if m.controlPlane != nil && !slices.ContainsFunc(m.controlPlane, isKnown) {
		return false
	}
	m.controlPlane = slices.Sorted(maps.Keys(w.etcd))
	return true
}
