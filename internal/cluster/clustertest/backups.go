package clustertest

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"go.etcd.io/bbolt"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/backup"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/state"
	"slipway/internal/sys/process"
)

// etcdData is what a member has on its disk.
type etcdData struct {
	revision int
	objects  map[objectKey]object
}

func (w *World) etcdNow() *etcdData { return &etcdData{w.serial, maps.Clone(w.objects)} }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const placeholder = "revision"

// emptyStore is a file of etcd's kind whose last write has a placeholder for its revision.
var emptyStore = sync.OnceValue(func() []byte {
	file := filepath.Join(dir, "store.db")
	db := must(bbolt.Open(file, 0o600, &bbolt.Options{PageSize: 512}))
	must(0, errors.Join(db.Update(func(tx *bbolt.Tx) error { return must(tx.CreateBucket([]byte("key"))).Put([]byte(placeholder), nil) }), db.Close()))
	return must(os.ReadFile(file))[:8*512]
})

// snapshot has the objects behind the store's pages, and ends with a digest as etcd's does.
func (d *etcdData) snapshot() []byte {
	data := bytes.ReplaceAll(emptyStore(), []byte(placeholder), binary.BigEndian.AppendUint64(nil, uint64(d.revision)))
	data = append(data, must(json.Marshal(slices.Collect(maps.Values(d.objects))))...)
	digest := sha256.Sum256(data)
	return append(data, digest[:]...)
}

// restore gives a founder's etcd the snapshot that it was sent, if any.
func (w *World) restore(founder *machine) {
	if founder.snapshot == nil {
		return
	}
	var objects []unstructured.Unstructured
	must(0, json.Unmarshal(founder.snapshot[len(emptyStore()):len(founder.snapshot)-sha256.Size], &objects))
	for _, o := range objects {
		if o.GetKind() != "ClusterRoleBinding" || !slices.Contains(strings.Fields(string(founder.revoked)), o.GetName()) {
			w.put(o.Object)
		}
	}
}

// Backup returns one of the cluster as it is now, as backup --out makes it.
func (w *World) Backup() (taken *backup.Backup) {
	w.do(func() {
		record := must(state.ParseRecord("the state", w.record))
		taken = w.backupWith(backup.Contents{Keys: must(w.keys.Under(record.Keyring)), State: w.record, Input: w.inputs[record.Input]})
	})
	return taken
}

func (w *World) backupWith(contents backup.Contents) *backup.Backup {
	record := must(state.ParseRecord("the state", contents.State))
	contents.Cluster, contents.UID, contents.Kubernetes, contents.Created = Name, record.UID, record.Kubernetes.String(), time.Now()
	return &backup.Backup{Contents: contents, Snapshot: must(backup.Spool("", func(out io.Writer) error {
		_, err := out.Write(w.etcdNow().snapshot())
		return err
	}))}
}

// BackUpOnSchedule has a member make a backup from its briefing, and copy it to a worker. It returns the name.
func (w *World) BackUpOnSchedule(member, worker string) (name string) {
	w.do(func() {
		m := w.machines[member]
		keys := must(maps.Clone(w.keys).Under(m.current.Keys))
		maps.DeleteFunc(keys, func(name string, _ []byte) bool {
			return strings.Contains(name, "login") || strings.HasPrefix(name, "backup")
		})
		made := w.backupWith(backup.Contents{Keys: keys, State: m.briefing.State, Input: m.briefing.Input})
		defer made.Close()
		name = made.FileName()
		content := must(written(func(path string) error { return made.Write(path, []string{m.briefing.Recipient}) }))
		w.backups[fileOn{m.Address, path.Join(paths.BackupDir, name)}] = content
		w.backups[fileOn{w.machines[worker].Address, path.Join(paths.BackupCopyDir, name)}] = content
	})
	return name
}

// fileOn names a backup on the machine with an address. With none, it lies with the state.
type fileOn struct{ address, path string }

func written(write func(path string) error) ([]byte, error) {
	file := must(os.CreateTemp(dir, "backup"))
	defer os.Remove(file.Name())
	if err := errors.Join(file.Close(), write(file.Name())); err != nil {
		return nil, err
	}
	return os.ReadFile(file.Name())
}

// DamageBackup changes a byte in every copy of one.
func (w *World) DamageBackup(name string) {
	w.do(func() {
		for file, content := range w.backups {
			if path.Base(file.path) == name {
				w.backups[file] = append(slices.Clone(content[:len(content)-1]), ^content[len(content)-1])
			}
		}
	})
}

// BackupsOn lists those on a host of the spec. With "", it lists those that lie with the state.
func (w *World) BackupsOn(host string) (names []string) {
	w.do(func() {
		for file := range w.backups {
			if file.address == w.addresses[host] {
				names = append(names, path.Base(file.path))
			}
		}
	})
	return slices.Sorted(slices.Values(names))
}

func (w *World) listBackups(m *machine) (listed []byte) {
	for file, content := range w.backups {
		if file.address == m.Address {
			listed = fmt.Appendf(listed, "%d %s\n", len(content), file.path)
		}
	}
	return append([]byte{}, listed...)
}

func (w *World) dropBackups(m *machine) {
	maps.DeleteFunc(w.backups, func(file fileOn, _ []byte) bool { return file.address == m.Address })
}

func (w *World) salvage(m *machine) (any, error) {
	if m.lostEtcdData {
		return nil, process.ExitError(protocol.ErrNoEtcdData)
	}
	return cmp.Or(m.missedSince, w.etcdNow()).snapshot(), nil
}

// LoseState removes all of it, with its keys and its backups.
func (w *World) LoseState() {
	w.do(func() {
		w.record, w.keys, w.history, w.inputs, w.keptKeys = nil, nil, nil, map[string][]byte{}, map[string][]byte{}
		w.dropBackups(&machine{})
	})
}
