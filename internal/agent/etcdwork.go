package agent

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math"
	"net/http"
	"os"
	"strconv"
	"time"

	"slipway/internal/agent/backups"
	"slipway/internal/agent/etcd"
	"slipway/internal/agent/sandbox"
	"slipway/internal/backup"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
	"slipway/internal/sys/retry"
)

// WithEtcd calls work with a client of this node's member.
func (a *Agent) WithEtcd(work func(*etcd.Client) error) error {
	client, err := etcd.Connect([]string{a.machine.Identity.Address})
	if err != nil {
		return err
	}
	defer client.Close()
	return work(client)
}

// Snapshot streams this node's copy of etcd.
func (a *Agent) Snapshot(ctx context.Context, w io.Writer) error {
	return a.WithEtcd(func(client *etcd.Client) error { return client.Snapshot(ctx, w) })
}

// Salvage is Snapshot for a member that has no quorum.
func (a *Agent) Salvage(ctx context.Context, w io.Writer) error {
	ledger, err := a.engine.Ledger()
	if err != nil {
		return err
	}
	return sandbox.Salvage(ctx, ledger.Current, w)
}

// Verify reads a line with a protocol.Verification, and starts the snapshot that follows it.
func (a *Agent) Verify(ctx context.Context, in io.Reader) (protocol.Census, error) {
	var request protocol.Verification
	rest := bufio.NewReader(in)
	line, readErr := rest.ReadBytes('\n')
	ledger, err := a.engine.Ledger()
	if err = cmp.Or(err, readErr, json.Unmarshal(line, &request)); err != nil {
		return protocol.Census{}, err
	}
	return sandbox.Verify(ctx, ledger.Current, request, rest)
}

// storePath holds how the service last found the member, for the agent's commands.
const storePath = runDir + "/etcd.json"

func etcdStore() (store *protocol.Store) {
	_, _ = readJSON(storePath, &store)
	return store
}

// tendEtcd goes on during a change, as that may be the larger quota for a full store.
func (a *Agent) tendEtcd(ctx context.Context) {
	keeper := &etcd.Keeper{Address: a.machine.Identity.Address}
	report := func(store *protocol.Store) { _ = writeJSON(storePath, store) } // The next round writes it again.
	for retry.Sleep(ctx, 5*time.Second) {
		if _, err := os.Stat(paths.ManifestPath(versions.Etcd)); err != nil {
			continue
		}
		round := etcd.Round{Quota: quotaOf(a.revision.Load()), Busy: a.changing.Load(), Report: report}
		if err := a.WithEtcd(func(client *etcd.Client) error { return keeper.Tend(ctx, client, round) }); err != nil {
			log.Printf("looking after etcd: %v", err)
		}
	}
}

func quotaOf(r *revision.Revision) int64 {
	settings, _ := r.Settings(versions.Etcd) // etcd would not run with a config that cannot be read.
	for _, value := range settings.Values("quota-backend-bytes") {
		if quota, _ := strconv.ParseInt(value, 10, 64); quota < 0 {
			return math.MaxInt64
		} else if quota > 0 {
			return quota
		}
	}
	return etcd.DefaultQuota
}

func (a *Agent) schedule() backups.Schedule {
	schedule := backups.Schedule{Machine: a.machine, Snapshot: a.Snapshot, Store: etcdStore}
	if a.bootConfig == nil {
		return schedule
	}
	schedule.ToState = func(ctx context.Context, path string, keep int) error {
		store, _, err := a.bootConfig.open(ctx)
		if err != nil {
			return err
		}
		return store.KeepBackup(ctx, path, keep)
	}
	return schedule
}

func (a *Agent) receiveBackups(ctx context.Context) {
	identity := a.machine.Identity
	server := &http.Server{Addr: fmt.Sprint("127.0.0.1:", protocol.BackupCopyPort), ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Hour,
		Handler: backups.Receiver{Node: identity.Name, Dir: backup.Dir{Path: paths.BackupCopyDir, Cluster: identity.Cluster}, Key: orderKey}}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	for ok := true; ok; ok = retry.Sleep(ctx, time.Minute) {
		if err := server.ListenAndServe(); ctx.Err() == nil {
			log.Printf("taking copies of backups: %v", err)
		}
	}
}
